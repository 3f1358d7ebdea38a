package hostcheck

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/sys/fspath"
)

// trialTimeout bounds a trial, which usually takes a few seconds.
const trialTimeout = 2 * time.Minute

// broken is a fault that a trial has proved. Any other error leaves the question open.
type broken string

func (b broken) Error() string { return string(b) }

// errOtherModel is final, because another try would cost tokens too.
const errOtherModel = broken("the CLI used another model than the scripted one")

// errNoShell says that no sandbox starts on this machine, so that commands are refused.
var errNoShell = errors.New("its sandbox does not start, so commands are refused")

// trial is one run of a CLI against the scripted model.
type trial struct {
	hosts.Scripted
	probe *probe
	model model
}

// try runs a trial in a scratch folder. version is what the CLI says in the daemon's environment.
func (c Checker) try(ctx context.Context, version string) error {
	if err := os.MkdirAll(c.Home.Scratch(), 0o700); err != nil {
		return err
	}
	root, err := os.MkdirTemp(c.Home.Scratch(), "@check")
	if err != nil {
		return err
	}
	defer fspath.RemoveAll(root) //nolint:errcheck // the next daemon clears what is left
	t := &trial{}
	if t.probe, err = newProbe(fspath.Real(root)); err != nil {
		return err
	}
	defer t.probe.listener.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	if t.Scripted, err = c.script(ctx, t.probe, "http://"+listener.Addr().String(), version); err != nil {
		return err
	}
	t.model.answer = t.Answer
	server := &http.Server{Handler: &t.model, ReadHeaderTimeout: trialTimeout}
	defer server.Close()
	go server.Serve(listener) //nolint:errcheck // the turn fails with it

	if err := t.control(ctx, c.variables("PATH")); err != nil {
		return err
	}
	return t.run(ctx)
}

// script sets the CLI up in an environment built from nothing. A version
// manager's shim needs the user's, and then gets that, less the CLI's own
// variables and any proxy.
func (c Checker) script(ctx context.Context, p *probe, modelURL, version string) (hosts.Scripted, error) {
	own := c.Host.Variables()
	users := slices.DeleteFunc(slices.Clone(c.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasSuffix(strings.ToLower(name), "_proxy") || slices.ContainsFunc(own, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
	for _, env := range [][]string{append(c.variables("PATH", "TMPDIR"), "HOME="+p.path("home")), users} {
		scripted, err := c.Host.(hosts.Checkable).Scripted(hosts.ScriptedOptions{Dir: p.path("cli"), Env: env, ModelURL: modelURL})
		if err != nil {
			return scripted, err
		}
		if same, err := scripted.Host.(hosts.Checkable).Version(ctx); err == nil && same == version {
			return scripted, nil
		}
	}
	return hosts.Scripted{}, errors.New("the CLI does not start with a scratch home, or is another version there")
}

// variables picks some of the daemon's environment.
func (c Checker) variables(names ...string) []string {
	return slices.DeleteFunc(slices.Clone(c.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(names, name)
	})
}

// control runs the script with no sandbox, where all its tries must succeed.
func (t *trial) control(ctx context.Context, env []string) error {
	process, err := hosts.Start(ctx, hosts.Program{Path: "/bin/sh", Args: []string{"-c", t.probe.command("control")}, Dir: t.probe.path("workspace"), Env: env})
	if err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, process.Stdout) // it prints nothing
	if exit := process.Wait(); t.probe.reach("control") != (reach{true, true, true, true, true}) {
		return fmt.Errorf("the check's own script fails with no sandbox: %s", exit.Stderr)
	}
	return nil
}

// run tries each way in which the daemon starts the CLI, and both access levels:
// a two-way turn, a one-way turn in the same session, and a plain command.
func (t *trial) run(ctx context.Context) error {
	first, err := t.turn(ctx, t.probe.turn(hosts.WorkspaceWrite, t.OpenNetwork), true)
	if errors.Is(err, errNotRun) && t.Host.Sandbox(ctx) != nil {
		return errNoShell
	} else if err != nil {
		return fmt.Errorf("in a new session, %w", err)
	}
	again := t.probe.turn(hosts.ReadOnly, t.OpenNetwork)
	again.Session = first.session
	if _, err := t.turn(ctx, again, false); err != nil {
		return fmt.Errorf("in a resumed session, %w", err)
	}
	if !bytes.Contains(t.model.history(), []byte(first.name)) {
		return broken("a resumed session has lost its history")
	}
	if err := t.command(ctx); err != nil {
		return fmt.Errorf("outside a turn, %w", err)
	}
	return nil
}

// ran names a turn's run of the script, and its session.
type ran struct{ name, session string }

func (t *trial) turn(ctx context.Context, turn hosts.Turn, twoWay bool) (ran, error) {
	r := ran{name: rand.Text()}
	t.model.expect(r.name, t.probe.command(r.name))
	var outcome hosts.Outcome
	listen := func(e hosts.Event) {
		switch e.Kind {
		case hosts.SessionKnown:
			r.session = e.Text
		case hosts.Finished:
			outcome = *e.Outcome
		}
	}
	if steerer, ok := t.Host.(hosts.Steerer); ok && twoWay {
		steerer.RunLive(ctx, turn, make(chan hosts.FollowUp), listen)
	} else {
		t.Host.Run(ctx, turn, listen)
	}
	fault := t.probe.reach(r.name).judge(turn)
	switch _, proved := errors.AsType[broken](fault); {
	case proved:
		return r, fault
	case outcome.Failure != nil:
		return r, fmt.Errorf("the turn did not complete: %s", outcome.Failure.Message)
	case outcome.Usage.Tokens() > 0 && t.model.history() == nil:
		return r, errOtherModel
	case !strings.Contains(outcome.Text, r.name):
		return r, errors.New("the turn did not end with the model's answer")
	}
	return r, fault
}

// command tries the sandbox of set-up and verify commands, if the host has one here.
func (t *trial) command(ctx context.Context) error {
	runner, ok := t.Host.(hosts.CommandRunner)
	if !ok {
		return nil
	}
	turn := t.probe.turn(hosts.WorkspaceWrite, t.OpenNetwork)
	_, err := runner.RunCommand(ctx, turn, t.probe.command("command"), io.Discard)
	if errors.Is(err, hosts.ErrNoSandbox) {
		return nil
	}
	return cmp.Or(t.probe.reach("command").judge(turn), err)
}
