package admin

import (
	"agenticmail/hosts"
	"agenticmail/internal/sandbox"
)

// Sandbox is this node's, under the config as it is now.
func (a *Admin) Sandbox() sandbox.Machine { return sandbox.On(a.Home, a.Config.Get(), a.Hosts) }

// NeedsNetwork reports whether a host's agents must have the whole network. Only a person may choose such a host.
func (a *Admin) NeedsNetwork(host string) bool {
	_, jailed := a.Hosts[host].(hosts.Jailed)
	return jailed
}

// HasBridge reports whether a name is that of a host with a bridge, and so is no agent's.
func (a *Admin) HasBridge(name string) bool {
	host, known := a.Hosts[name]
	_, optional := host.(hosts.Optional)
	return known && !optional
}
