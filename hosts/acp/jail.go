package acp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/bubblewrap"
	"agenticmail/hosts/internal/clirun"
	"agenticmail/internal/sys/fspath"
)

// Sandbox implements [hosts.Host].
func (h *Host) Sandbox(ctx context.Context) error {
	err := h.tryJail(ctx)
	h.jailWorks.Store(err == nil)
	if err != nil {
		return fmt.Errorf("agents on %s run only with full access here: %w", h.cli.Title, err)
	}
	return nil
}

func (h *Host) tryJail(ctx context.Context) error {
	if runtime.GOOS != "linux" {
		return errors.New("it has no sandbox of its own, and ours needs Linux")
	}
	if _, err := h.opts.LookPath("bwrap"); err != nil {
		return errors.New("bwrap is missing; install the package bubblewrap")
	}
	return bubblewrap.Try(ctx, h.opts)
}

func (h *Host) needJail(ctx context.Context) error {
	if h.jailWorks.Load() {
		return nil
	}
	return h.Sandbox(ctx)
}

// RunCommand implements [hosts.CommandRunner].
func (h *Host) RunCommand(ctx context.Context, turn hosts.Turn, script string, output io.Writer) (hosts.Exit, error) {
	if err := h.needJail(ctx); err != nil {
		return hosts.Exit{}, fmt.Errorf("%w: %w", hosts.ErrNoSandbox, err)
	}
	turn, err := clirun.Check(turn)
	if err != nil {
		return hosts.Exit{}, err
	}
	var g guard
	defer g.release()
	if turn, err = h.confined(turn, &g); err != nil {
		return hosts.Exit{}, err
	}
	return bubblewrap.Run(ctx, h.opts, turn, tempOf(turn), script, output)
}

func tempOf(turn hosts.Turn) string { return filepath.Join(turn.Scratch, "tmp") }

// confined adds to a checked turn what holds in every jail.
func (h *Host) confined(turn hosts.Turn, g *guard) (hosts.Turn, error) {
	own := h.Secrets()
	turn.CredentialEnv = slices.Concat(turn.CredentialEnv, own.Variables)
	turn.Writable = append(slices.Clip(turn.Writable), tempOf(turn))
	for _, path := range append(own.Paths, h.opts.Sessions) {
		if target := fspath.Real(path); filepath.IsAbs(path) && target != turn.Workspace && !slices.Contains(turn.Readable, target) {
			turn.Hidden = append(slices.Clip(turn.Hidden), target)
		}
	}
	settings, err := g.protect(turn, h.agent.projectFolders())
	turn.Readable = slices.Concat(turn.Readable, settings)
	return turn, errors.Join(err, os.MkdirAll(tempOf(turn), 0o700))
}
