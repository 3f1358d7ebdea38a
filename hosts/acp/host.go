// Package acp runs turns on any CLI that speaks the Agent Client Protocol, and
// has built-in settings for Gemini CLI and OpenCode.
//
// These CLIs have no sandbox that can hide a file, so below Full the whole CLI
// runs in ours. Each session has a folder of its own, which is all that the CLI
// can keep from such a turn, and which no unconfined process ever runs from.
package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/clirun"
	"agenticmail/internal/sys/fspath"
)

// agent is what is particular to one CLI.
type agent interface {
	secrets(env clirun.Env) hosts.Secrets
	variables() []string
	// signedIn judges by the user's files and variables alone. Any error is a *hosts.Failure with a Fix.
	signedIn(env clirun.Env) error
	// projectFolders names any further folders in which a workspace keeps settings for it.
	projectFolders() []string
	// runsFrom lists what is in a workspace, or in a folder above it, that the CLI cannot be told not to run.
	runsFrom(dir string, workspace bool) []string
	// prepare fills in how the CLI is started for a turn.
	prepare(*launch) error
}

// Host runs turns on one CLI.
type Host struct {
	name  string
	cli   clirun.CLI
	agent agent
	opts  hosts.Options
	// jailWorks remembers that the jail starts. That it does not is never
	// remembered, so that fixing it needs no restart.
	jailWorks atomic.Bool

	mu sync.Mutex
	// probed caches the result of --version, which takes these CLIs seconds, for the program probedFile.
	probed     hosts.Readiness
	probedFile os.FileInfo
}

func newHost(name string, cli clirun.CLI, a agent, opts hosts.Options) *Host {
	opts.Command = cmp.Or(opts.Command, name)
	return &Host{name: name, cli: cli, agent: a, opts: opts}
}

// Name implements [hosts.Host].
func (h *Host) Name() string { return h.name }

// Present implements [hosts.Optional].
func (h *Host) Present() bool {
	_, err := h.opts.LookPath(h.opts.Command)
	return err == nil
}

// Variables implements [hosts.Host].
func (h *Host) Variables() []string { return h.agent.variables() }

// Secrets implements [hosts.SecretKeeper].
func (h *Host) Secrets() hosts.Secrets { return h.agent.secrets(h.opts.Env) }

// WhyNetwork implements [hosts.Jailed].
func (h *Host) WhyNetwork() string {
	return h.cli.Title + " has no sandbox of its own, so it runs wholly inside ours, where its shell shares the network that it needs for its model, and can read its sign-in"
}

// Run implements [hosts.Host].
func (h *Host) Run(ctx context.Context, turn hosts.Turn, emit func(hosts.Event)) {
	h.run(ctx, turn, nil, emit)
}

// Probe implements [hosts.Host].
func (h *Host) Probe(ctx context.Context) hosts.Readiness {
	ready := h.find(ctx)
	if !ready.Found {
		return ready
	}
	if failure, ok := errors.AsType[*hosts.Failure](h.agent.signedIn(h.opts.Env)); ok {
		ready.SignedIn, ready.Fix = false, failure.Fix
	}
	return ready
}

// find is Probe without the sign-in.
func (h *Host) find(ctx context.Context) hosts.Readiness {
	path, _ := h.opts.LookPath(h.opts.Command) // clirun.Probe says what is wrong
	if version := h.packagedVersion(path); version != "" && !clirun.Older(version, h.cli.Tested) {
		return hosts.Readiness{Found: true, SignedIn: true, Version: version}
	}
	file, missing := os.Stat(path)
	h.mu.Lock()
	defer h.mu.Unlock()
	if missing == nil && h.probed.Found && os.SameFile(file, h.probedFile) && file.ModTime().Equal(h.probedFile.ModTime()) {
		return h.probed
	}
	h.probed, h.probedFile = clirun.Probe(ctx, h.cli, h.opts, func(context.Context) error { return nil }), file
	if h.opts.Custom != nil {
		// The protocol does not ask for --version, and we know of no way to install the CLI.
		h.probed = hosts.Readiness{Found: true, SignedIn: true, Version: h.probed.Version}
		if missing != nil {
			h.probed = hosts.Readiness{Missing: h.opts.Command, Fix: h.installFix()}
		}
	}
	return h.probed
}

// packagedVersion reads the version of a CLI that npm has installed, or gives "".
func (h *Host) packagedVersion(program string) string {
	var manifest struct{ Name, Version string }
	if program == "" || clirun.ReadJSON(filepath.Join(filepath.Dir(fspath.Real(program)), "..", "package.json"), &manifest) != nil || h.cli.Install != "npm install -g "+manifest.Name {
		return ""
	}
	return manifest.Version
}

func (h *Host) installFix() string {
	if h.opts.Custom != nil {
		return fmt.Sprintf("Install `%s`, or correct `command` under [hosts.%s] in config.toml.", h.opts.Command, h.name)
	}
	return h.cli.InstallFix()
}
