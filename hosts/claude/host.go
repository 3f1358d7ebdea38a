// Package claude holds all that is particular to the Claude Code CLI: the
// arguments and settings of a turn, its events and failures, and its config files.
package claude

import "agenticmail/hosts"

// Host runs turns on the Claude Code CLI.
type Host struct {
	opts hosts.Options
}

// New returns the host. It does not look for the CLI until it is used.
func New(opts hosts.Options) *Host {
	if opts.Command == "" {
		opts.Command = "claude"
	}
	return &Host{opts: opts}
}

// Name implements [hosts.Host].
func (*Host) Name() string { return "claudecode" }
