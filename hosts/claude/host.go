// Package claude holds all that is particular to the Claude Code CLI: the
// arguments and settings of a turn, its events and failures, and its config files.
package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/bubblewrap"
	"agenticmail/hosts/internal/clirun"
	"agenticmail/internal/sys/fspath"
)

var cli = clirun.CLI{Title: "Claude Code", Install: "npm install -g @anthropic-ai/claude-code", SignIn: "claude auth login", Tested: "2.1.358"}

// Host runs turns on the Claude Code CLI.
type Host struct {
	opts hosts.Options
	// sandboxed remembers that the sandbox works. That it does not is never
	// remembered, so that fixing it needs no restart.
	sandboxed atomic.Bool
}

// New returns the host. It does not look for the CLI until it is used.
func New(opts hosts.Options) *Host {
	opts.Command = cmp.Or(opts.Command, "claude")
	return &Host{opts: opts}
}

// Name implements [hosts.Host].
func (*Host) Name() string { return "claudecode" }

// Run implements [hosts.Host].
func (h *Host) Run(ctx context.Context, turn hosts.Turn, emit func(hosts.Event)) {
	h.RunLive(ctx, turn, nil, emit)
}

// runTurn runs a turn that is one-way if it has no followUps.
func (h *Host) runTurn(ctx context.Context, turn hosts.Turn, followUps <-chan hosts.FollowUp, stream *clirun.Stream) error {
	turn, err := clirun.Check(turn)
	if err != nil {
		return err
	}
	program, temp, err := h.prepare(ctx, turn, stream)
	defer fspath.RemoveAll(temp) //nolint:errcheck // the next turn tries again
	if err != nil {
		return err
	}
	program.Args = slices.Concat(printFlags, program.Args)
	if turn.MaxCostUSD > 0 {
		program.Args = append(program.Args, fmt.Sprintf("--max-budget-usd=%f", turn.MaxCostUSD))
	}
	if program.Stdin, err = json.Marshal(newUserLine("", turn.Prompt, stream.Images(turn))); err != nil {
		return err
	}
	program.Stdin = append(program.Stdin, '\n')
	events := &decoder{stream: stream, servers: serverNames(turn), spent: turn.Spent}
	if followUps == nil {
		stream.Run(ctx, cli, program, events)
		return nil
	}
	live := clirun.NewLive(stream, turn, followUps)
	live.Run(ctx, cli, program, &conversation{decoder: events, live: live})
	return nil
}

// prepare gives the interactive program for a checked turn, and the temporary folder that it has made.
func (h *Host) prepare(ctx context.Context, turn hosts.Turn, stream *clirun.Stream) (program hosts.Program, temp string, err error) {
	if err := h.checkFree(ctx, turn); err != nil {
		return program, "", err
	}
	shell := turn.Access == hosts.Full || h.sandboxed.Load()
	if !shell {
		err := h.Sandbox(ctx)
		if shell = err == nil; !shell && ctx.Err() == nil {
			stream.Emit(hosts.Warning, err.Error())
		}
	}
	if temp, err = makeTemp(turn); err == nil {
		program, err = h.program(turn, temp, shell, stream)
	}
	return program, temp, err
}

// Probe implements [hosts.Host].
func (h *Host) Probe(ctx context.Context) hosts.Readiness {
	return clirun.Probe(ctx, cli, h.opts, func(ctx context.Context) error {
		_, err := clirun.Ask(ctx, h.opts, h.opts.Command, "auth", "status")
		return err
	})
}

// Variables implements [hosts.Host].
func (*Host) Variables() []string {
	return []string{"CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "ANTHROPIC_"}
}

// Secrets implements [hosts.SecretKeeper].
func (h *Host) Secrets() hosts.Secrets {
	env := clirun.Env(h.opts.Env)
	usual := filepath.Join(env.Get("HOME"), ".claude")
	sessionsTemp := filepath.Join(cmp.Or(env.Get(tempEnv), "/tmp"), fmt.Sprint("claude-", os.Getuid()))
	paths := append(h.ownFolders(), userDir(env), usual+".json", usual+".json.backup", sessionsTemp, tempRoot())
	return hosts.Secrets{Paths: paths, Variables: keyEnv}
}

// ownFolders are those that the CLI makes wherever its settings are: its usual folder, and its tools' logs.
func (h *Host) ownFolders() []string {
	env := clirun.Env(h.opts.Env)
	cache := cmp.Or(env.Get("XDG_CACHE_HOME"), filepath.Join(env.Get("HOME"), ".cache"))
	return []string{filepath.Join(env.Get("HOME"), ".claude"), filepath.Join(cache, "claude-cli-nodejs")}
}

// Sandbox implements [hosts.Host].
func (h *Host) Sandbox(ctx context.Context) error {
	err := h.trySandbox(ctx)
	h.sandboxed.Store(err == nil)
	if err != nil {
		return fmt.Errorf("agents on Claude Code have no shell below full access: %w", err)
	}
	return nil
}

func (h *Host) trySandbox(ctx context.Context) error {
	if runtime.GOOS == "darwin" {
		return nil // Seatbelt is part of the system.
	}
	for _, name := range []string{"bwrap", "socat"} {
		if _, err := h.opts.LookPath(name); err != nil {
			return fmt.Errorf("%s is missing; install the packages bubblewrap and socat", name)
		}
	}
	return bubblewrap.Try(ctx, h.opts, "--unshare-net")
}
