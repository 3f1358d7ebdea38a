package daemon

import (
	"agenticmail/hosts"
	"agenticmail/internal/config"
)

// Hosts makes each host that a program knows, in order of preference. A function
// whose host has no name of its own makes those that the config defines.
type Hosts []func(hosts.Options) hosts.Host

// Names lists the names of the built-in hosts.
func (h Hosts) Names() []string {
	return h.names(func(hosts.Host) bool { return true })
}

// Main lists the hosts that every node offers, which have installers and bridges.
func (h Hosts) Main() []string {
	return h.names(func(host hosts.Host) bool {
		_, optional := host.(hosts.Optional)
		return !optional
	})
}

func (h Hosts) names(wanted func(hosts.Host) bool) (names []string) {
	for _, newHost := range h {
		if host := newHost(hosts.Options{}); host.Name() != "" && wanted(host) {
			names = append(names, host.Name())
		}
	}
	return names
}

// Make sets the hosts up as the config says.
func (h Hosts) Make(cfg *config.Config) map[string]hosts.Host {
	made := map[string]hosts.Host{}
	for _, newHost := range h {
		names := []string{newHost(hosts.Options{}).Name()}
		if names[0] == "" {
			names = cfg.CustomHosts()
		}
		for _, name := range names {
			made[name] = newHost(cfg.HostOptions(name))
		}
	}
	return made
}
