package config

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"agenticmail/hosts"
	"agenticmail/internal/text/spelling"
	"agenticmail/personas"
)

// Host is the settings of one coding CLI.
type Host struct {
	// Command is empty for the CLI's usual name.
	Command   string `toml:"command"`
	Workspace string `toml:"workspace"`
	// Tiers maps a persona's tier to a model.
	Tiers      map[string]string `toml:"tiers"`
	BridgeWake string            `toml:"bridge_wake"`
	// Live is false for one-way turns, which take no mail while they run.
	Live *bool `toml:"live"`
	// Check is false to trust each new version of the CLI without checking its sandbox.
	Check *bool `toml:"check"`

	// Protocol defines a host that is not built in. The rest are as in hosts.Custom.
	Protocol  string   `toml:"protocol"`
	Args      []string `toml:"args"`
	Folders   []string `toml:"folders"`
	Variables []string `toml:"variables"`
}

var (
	protocols = []string{"acp"}
	hostName  = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,31}$`)
)

// CustomHosts names the hosts that the config defines, in order.
func (c *Config) CustomHosts() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Hosts)), func(name string) bool { return c.Hosts[name].Protocol == "" })
}

// HostOptions sets a host up, with an environment that is free of the daemon's secrets.
func (c *Config) HostOptions(name string) hosts.Options {
	host := c.Hosts[name]
	opts := hosts.Options{Command: host.Command, Env: c.PublicEnv()}
	if c.home != "" {
		opts.Sessions = c.home.Sessions(name)
	}
	if host.Protocol != "" {
		opts.Custom = &hosts.Custom{Name: name, Args: host.Args, Folders: host.Folders, Variables: host.Variables}
	}
	return opts
}

// Offer narrows Dispatcher.Hosts to those that have been made. It also leaves out
// an optional host that is neither installed nor named in the file.
func (c *Config) Offer(made map[string]hosts.Host) {
	c.Dispatcher.Hosts = slices.DeleteFunc(slices.Clone(c.Dispatcher.Hosts), func(name string) bool {
		optional, ok := made[name].(hosts.Optional)
		_, named := c.Hosts[name]
		return made[name] == nil || ok && !named && !c.hostsListed && !optional.Present()
	})
}

// hosts checks the hosts' tables, and which of the hosts this node runs.
func (c *checker) hosts(f *Config) {
	written := f.Hosts
	f.Hosts = map[string]Host{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		at, host := key{"hosts", name}, written[name]
		c.protocol(at, fold(name), &host)
		// A bare name is looked up on PATH.
		if strings.Contains(host.Command, "/") {
			c.path(at.With("command"), &host.Command)
		}
		c.path(at.With("workspace"), &host.Workspace)
		if host.BridgeWake != "" {
			c.choice(at.With("bridge_wake"), &host.BridgeWake, bridgeWakes)
		}
		models := host.Tiers
		host.Tiers = map[string]string{}
		for _, tier := range slices.Sorted(maps.Keys(models)) {
			if !slices.Contains(personas.Tiers(), fold(tier)) {
				c.fail(at.With("tiers", tier), "is not a tier; %s", spelling.Hint(tier, personas.Tiers()))
			}
			host.Tiers[fold(tier)] = strings.TrimSpace(models[tier])
		}
		f.Hosts[fold(name)] = host
	}

	at, all := key{"dispatcher", "hosts"}, slices.Concat(c.hostNames, f.CustomHosts())
	if f.hostsListed = c.written(at) != nil; !f.hostsListed {
		f.Dispatcher.Hosts = all
	}
	for i := range f.Dispatcher.Hosts {
		c.choice(at, &f.Dispatcher.Hosts[i], all)
	}
}

// protocol checks that a host is either built in or defined.
func (c *checker) protocol(at key, name string, host *Host) {
	switch builtIn := slices.Contains(c.hostNames, name); {
	case builtIn && (host.Protocol != "" || len(host.Args)+len(host.Folders)+len(host.Variables) > 0):
		c.fail(at, "is built in, and takes no protocol, args, folders or variables; remove them, or give your own host another name")
	case builtIn:
	case host.Protocol == "":
		c.fail(at, `is not a known host; %s; to define one, set protocol = "acp"`, spelling.Hint(at[1], c.hostNames))
	case !hostName.MatchString(name):
		c.fail(at, "cannot be a host's name; use up to 32 letters, digits, - and _, and begin with a letter")
	default:
		c.choice(at.With("protocol"), &host.Protocol, protocols)
		for i := range host.Folders {
			if c.path(at.With("folders", strconv.Itoa(i)), &host.Folders[i]); host.Folders[i] == "" {
				c.fail(at.With("folders"), "holds an empty name; remove it")
			}
		}
		if slices.ContainsFunc(host.Variables, func(name string) bool { return name == "" || strings.Contains(name, "=") }) {
			c.fail(at.With("variables"), `takes the names of variables, such as ["COPILOT_GITHUB_TOKEN"]`)
		}
	}
}
