// Package known is the wiring that names the hosts. A further host is one new
// package under hosts, and one line here.
package known

import (
	"agenticmail/hosts"
	"agenticmail/hosts/acp"
	"agenticmail/hosts/claude"
	"agenticmail/hosts/codex"
	"agenticmail/internal/daemon"
)

// Hosts lists every host, the preferred one first.
var Hosts = daemon.Hosts{
	func(opts hosts.Options) hosts.Host { return codex.New(opts) },
	func(opts hosts.Options) hosts.Host { return claude.New(opts) },
	func(opts hosts.Options) hosts.Host { return acp.Gemini(opts) },
	func(opts hosts.Options) hosts.Host { return acp.OpenCode(opts) },
	func(opts hosts.Options) hosts.Host { return acp.New(opts) },
}
