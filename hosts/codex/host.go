// Package codex holds all that is particular to the Codex CLI: the arguments
// and settings of a turn, its events and failures, and its config files.
package codex

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/clirun"
)

var cli = clirun.CLI{Title: "Codex", Install: "npm install -g @openai/codex", SignIn: "codex login", Tested: "0.177.3"}

// Host runs turns on the Codex CLI.
type Host struct {
	opts hosts.Options
	// loggedIn remembers a sign-in that only the CLI can see, such as a keyring's.
	loggedIn atomic.Bool
	// nests remembers that the sandbox has started inside a cover.
	nests atomic.Bool
	proxy proxyCheck
	// oneWayUntil is when to try the app-server again after a failed handshake, in epoch seconds.
	oneWayUntil atomic.Int64
}

// New returns the host. It does not look for the CLI until it is used.
func New(opts hosts.Options) *Host {
	opts.Command = cmp.Or(opts.Command, "codex")
	return &Host{opts: opts}
}

// Name implements [hosts.Host].
func (*Host) Name() string { return "codex" }

// Run implements [hosts.Host].
func (h *Host) Run(ctx context.Context, turn hosts.Turn, emit func(hosts.Event)) {
	h.RunLive(ctx, turn, nil, emit)
}

// runTurn runs a turn that is one-way if it has no followUps.
func (h *Host) runTurn(ctx context.Context, turn hosts.Turn, followUps <-chan hosts.FollowUp, stream *clirun.Stream) error {
	l, err := h.prepare(ctx, turn, stream)
	if err != nil {
		return err
	}
	// Signed out, Codex would call the service anyway, and take seconds to be
	// refused or, offline, report only the network.
	if _, err := os.Stat(filepath.Join(l.user.dir, loginFile)); err != nil && !h.loggedIn.Load() {
		if failure, ok := errors.AsType[*hosts.Failure](h.checkSignIn(ctx)); ok {
			return failure
		}
	}
	if followUps != nil && h.runLive(ctx, l, followUps, stream) {
		return nil
	}
	program, err := l.exec()
	if err != nil {
		return err
	}
	d := h.newDecoder(l, stream)
	d.skipEarlier(l.turn)
	stream.Run(ctx, cli, program, d)
	return nil
}

func (h *Host) newDecoder(l launch, stream *clirun.Stream) *decoder {
	return &decoder{stream: stream, spent: l.turn.Spent, resumed: l.turn.Session, rollout: rollout{dir: l.user.dir}, zone: zoneOf(h.opts.Env)}
}

// skipEarlier makes exec count from the session's own total, which includes what a person has used in it.
func (d *decoder) skipEarlier(turn hosts.Turn) {
	earlier := rollout{dir: d.rollout.dir, session: turn.Session}
	if total := earlier.total().since(hosts.Usage{}); turn.Borrowed {
		d.spent, d.resumed = total, "" // a fork has an id of its own
	} else if total.Tokens() > d.spent.Tokens() {
		d.spent = total
	}
}

// Probe implements [hosts.Host].
func (h *Host) Probe(ctx context.Context) hosts.Readiness {
	return clirun.Probe(ctx, cli, h.opts, h.checkSignIn)
}

// checkSignIn returns a *hosts.Failure if Codex has no credential, and another
// error if it could not be asked.
func (h *Host) checkSignIn(ctx context.Context) error {
	user, err := readUserConfig(h.opts.Env)
	if err != nil {
		return err
	}
	env := clirun.Env(h.opts.Env)
	if key := user.provider().EnvKey; key != "" {
		if env.Get(key) == "" {
			return &hosts.Failure{Kind: hosts.Unavailable, Message: "Codex's model provider needs " + key, Fix: "Set " + key + " in the daemon's environment."}
		}
		return nil
	}
	if !user.needsLogin() || env.Get(keyEnv) != "" {
		return nil
	}
	_, err = clirun.Ask(ctx, h.opts, h.opts.Command, "login", "status")
	h.loggedIn.Store(err == nil)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && bytes.Contains(exit.Stderr, []byte("Not logged in")) {
		return &hosts.Failure{Kind: hosts.Unavailable, Message: "Codex is not signed in", Fix: cli.SignInFix()}
	}
	return err
}

// Variables implements [hosts.Host].
func (h *Host) Variables() []string {
	names := []string{"CODEX_HOME", keyEnv, "OPENAI_"}
	if user, err := readUserConfig(h.opts.Env); err == nil && user.provider().EnvKey != "" {
		names = append(names, user.provider().EnvKey)
	}
	return names
}

// trySandbox are the arguments that start the sandbox and do nothing in it.
var trySandbox = []string{"sandbox", "--permission-profile", ":read-only", "--", "true"}

// Sandbox implements [hosts.Host].
func (h *Host) Sandbox(ctx context.Context) error {
	_, err := clirun.Ask(ctx, h.opts, h.opts.Command, trySandbox...)
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%w. %s", err, cli.InstallFix())
	} else if err != nil {
		return fmt.Errorf("commands fail below full access, because Codex's sandbox does not start (%w); %s", err, clirun.NamespacesFix)
	}
	return nil
}
