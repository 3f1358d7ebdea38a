package rig

import (
	"agenticmail/hosts"
	"agenticmail/hosts/claude"
	"agenticmail/hosts/codex"
	"agenticmail/internal/sandbox/hostcheck"
)

// trustCLIs records the project's CLIs as checked, which saves each daemon some seconds.
// A CLI that a test wraps or replaces is another file, and is checked as usual.
func (r *Rig) trustCLIs() {
	opts := hosts.Options{Env: r.Env}
	for _, host := range []hosts.Host{codex.New(opts), claude.New(opts)} {
		check(r.T, hostcheck.Checker{Home: r.Home, Host: host}.Trust())
	}
}
