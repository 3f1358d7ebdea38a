package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/sys/fspath"
	"agenticmail/internal/text/excerpt"
	"agenticmail/internal/text/term"
	"agenticmail/personas"
)

// Command is a shell command to run in a workspace.
type Command struct {
	Script string
	// Timeout bounds the command, unless it is zero.
	Timeout time.Duration
	Leash   hosts.Leash
}

// Result is how a command ended.
type Result struct {
	Code int
	// Stopped is true if the timeout, the context or the leash ended the
	// command, and TimedOut if it was the timeout.
	Stopped, TimedOut bool
	// Output is the start and the end of both streams, without terminal controls.
	Output string
}

// lineEnds keeps apart the lines that a progress meter writes over each other.
var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Passed reports whether the command ran to its end and exited with 0.
func (r Result) Passed() bool { return r.Code == 0 && !r.Stopped }

// Run runs a command with the files, variables and network of the account's
// turns, and returns once all its processes have gone. A command that fails is
// no error. Below full access it never runs unconfined: the error then wraps
// [hosts.ErrNoSandbox], and gives the cure.
func (m Machine) Run(ctx context.Context, spec Spec, command Command) (Result, error) {
	if failure := m.Admit(ctx, spec.Host, spec.Persona.Access); failure != nil {
		return Result{}, failure
	}
	turn := hosts.Turn{Leash: command.Leash}
	err := m.Fill(ctx, spec, &turn)
	if err == nil {
		err = os.MkdirAll(m.home.Scratch(), 0o700)
	}
	if err == nil {
		turn.Scratch, err = os.MkdirTemp(m.home.Scratch(), "@command")
	}
	if err != nil {
		return Result{}, err
	}
	defer fspath.RemoveAll(turn.Scratch) //nolint:errcheck // the next daemon clears what is left

	limited := ctx
	if command.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, command.Timeout)
		defer cancel()
	}
	var output excerpt.Writer
	var exit hosts.Exit
	if turn.Access == hosts.Full {
		exit, err = m.runBare(limited, turn, command.Script, &output)
	} else {
		exit, err = m.runConfined(limited, spec.Host, turn, command.Script, &output)
	}
	return Result{
		Code: exit.Code, Stopped: exit.Stopped, TimedOut: exit.Stopped && limited.Err() != nil && ctx.Err() == nil,
		Output: strings.TrimSpace(term.Clean(lineEnds.Replace(output.String()))),
	}, err
}

// credential matches the variables that hold a sign-in, such as the hosts' own.
var credential = regexp.MustCompile(`(?i)^([^=]*_)?((API)?KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS|HEADERS)(_[^=]*)?=`)

// RunUnconfined is Run as the user, for no account. It leaves out the variables that
// hold a sign-in: a sandboxed agent cannot read those, and its code must not either.
func (m Machine) RunUnconfined(ctx context.Context, dir string, command Command) (Result, error) {
	m.env = slices.DeleteFunc(slices.Clone(m.env), credential.MatchString)
	return m.Run(ctx, Spec{Workspace: dir, Persona: personas.Persona{Access: hosts.Full}}, command)
}

// runConfined uses the sandbox of the account's host or, where that has none, another's.
func (m Machine) runConfined(ctx context.Context, own string, turn hosts.Turn, script string, output io.Writer) (hosts.Exit, error) {
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(m.hosts)), func(name string) bool {
		_, optional := m.hosts[name].(hosts.Optional)
		return name == own || optional
	})
	var refusals error
	for _, name := range append([]string{own}, others...) {
		if runner, ok := m.hosts[name].(hosts.CommandRunner); ok && m.Admit(ctx, name, turn.Access) == nil {
			exit, err := runner.RunCommand(ctx, turn, script, output)
			if !errors.Is(err, hosts.ErrNoSandbox) {
				return exit, err
			}
			refusals = errors.Join(refusals, fmt.Errorf("%s: %w", name, err))
		}
	}
	return hosts.Exit{Code: -1}, fmt.Errorf("the command was not run, because below full access it needs a sandbox\n%w", cmp.Or(refusals, hosts.ErrNoSandbox))
}

func (m Machine) runBare(ctx context.Context, turn hosts.Turn, script string, output io.Writer) (hosts.Exit, error) {
	if turn.Account != "" {
		turn.Env = append(slices.Clip(turn.Env), hosts.AccountEnv+"="+turn.Account)
	}
	process, err := hosts.Start(ctx, hosts.Program{
		Path: "/usr/bin/env", Args: slices.Concat(turn.Env, []string{"/bin/sh", "-c", "exec 2>&1\n" + script}),
		Dir: turn.Workspace, Env: m.env, Leash: turn.Leash,
	})
	if err != nil {
		return hosts.Exit{Code: -1}, err
	}
	_, err = io.Copy(output, process.Stdout)
	exit := process.Wait()
	_, _ = io.WriteString(output, exit.Stderr) // a syntax error comes before the streams are joined
	return exit, err
}
