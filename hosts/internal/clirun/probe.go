package clirun

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"agenticmail/hosts"
)

// askTimeout bounds a call that does no work, on a loaded machine.
const askTimeout = 30 * time.Second

// Ask runs a short command that starts no turn, away from any project's
// settings, and returns its output. The error holds what it wrote to stderr.
func Ask(ctx context.Context, opts hosts.Options, name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	cmd, err := shortCommand(ctx, opts, "/", name, args)
	if err != nil {
		return "", err
	}
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, shorten(strings.TrimSpace(string(exit.Stderr))))
	}
	return string(out), err
}

// shortCommand prepares a command that ends by itself, and so needs no supervisor.
func shortCommand(ctx context.Context, opts hosts.Options, dir, name string, args []string) (*exec.Cmd, error) {
	path, err := opts.LookPath(name)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.Env = dir, append([]string{}, opts.Env...) // nil would inherit ours
	// A wrapper script passes SIGTERM on, and could not pass on SIGKILL.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 3 * time.Second
	return cmd, nil
}

var versionPattern = regexp.MustCompile(`\d+\.\d+\.\d+`)

// Probe finds the CLI and its version. signIn returns nil if it is signed in.
func Probe(ctx context.Context, cli CLI, opts hosts.Options, signIn func(context.Context) error) hosts.Readiness {
	out, err := Ask(ctx, opts, opts.Command, "--version")
	if errors.Is(err, exec.ErrNotFound) {
		return hosts.Readiness{Missing: opts.Command, Fix: fmt.Sprintf("There is no program `%s`. %s", opts.Command, cli.InstallFix())}
	} else if err != nil {
		return hosts.Readiness{Missing: opts.Command, Fix: fmt.Sprintf("`%s --version` failed (%v). %s", opts.Command, err, cli.InstallFix())}
	}
	ready := hosts.Readiness{Found: true, Version: versionPattern.FindString(out)}
	var fixes []string
	if ready.Outdated = Older(ready.Version, cli.Tested); ready.Outdated {
		fixes = append(fixes, cli.UpdateFix())
	}
	err = signIn(ctx)
	ready.SignedIn = err == nil
	if failure, ok := errors.AsType[*hosts.Failure](err); ok {
		fixes = append(fixes, failure.Fix)
	} else if err != nil {
		fixes = append(fixes, cli.SignInFix())
	}
	ready.Fix = strings.Join(fixes, " ")
	return ready
}

// Older reports whether version comes before oldest. An unknown version does not.
func Older(version, oldest string) bool {
	version = versionPattern.FindString(version)
	return version != "" && slices.CompareFunc(strings.Split(version, "."), strings.Split(oldest, "."), func(a, b string) int {
		x, _ := strconv.Atoi(a)
		y, _ := strconv.Atoi(b)
		return x - y
	}) < 0
}

// NamespacesFix is the cure for a Linux sandbox that is installed and cannot start.
const NamespacesFix = "allow unprivileged user namespaces. Ubuntu 24.04 denies them to unconfined processes, in containers too: on the host, load an AppArmor profile " +
	"with `userns,` for bwrap or for the container, or set kernel.apparmor_restrict_unprivileged_userns=0. A container also needs its seccomp profile lifted. " +
	"The manual's deployment.md has the steps"
