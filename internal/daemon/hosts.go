package daemon

import (
	"os"
	"slices"
	"strings"

	"agenticmail/hosts"
	"agenticmail/internal/config"
)

// Hosts makes each host that a program knows, in order of preference.
type Hosts []func(hosts.Options) hosts.Host

// Names lists the hosts' names.
func (h Hosts) Names() []string {
	names := make([]string, len(h))
	for i, newHost := range h {
		names[i] = newHost(hosts.Options{}).Name()
	}
	return names
}

// Make sets the hosts up as the config says, with an environment that is free
// of the daemon's secrets.
func (h Hosts) Make(cfg *config.Config) map[string]hosts.Host {
	env := publicEnv(cfg)
	made := map[string]hosts.Host{}
	for i, name := range h.Names() {
		made[name] = h[i](hosts.Options{Command: cfg.Hosts[name].Command, Env: env})
	}
	return made
}

// publicEnv is this process's environment without the daemon's secrets.
func publicEnv(cfg *config.Config) []string {
	secret := cfg.SecretEnv()
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(secret, name)
	})
}
