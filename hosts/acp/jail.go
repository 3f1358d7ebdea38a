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
	"sync"
	"syscall"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/bubblewrap"
	"agenticmail/hosts/internal/clirun"
	"agenticmail/internal/sys/fspath"
)

// Sandbox implements [hosts.Host].
func (h *Host) Sandbox(ctx context.Context) error {
	err := h.tryJail(ctx)
	h.jails.Store(err == nil)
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
	if _, err := clirun.Ask(ctx, h.opts, "bwrap", "--unshare-user", "--unshare-pid", "--ro-bind", "/", "/", "--proc", "/proc", "/bin/sh", "-c", ":"); err != nil {
		return fmt.Errorf("bwrap does not start (%w); %s", err, clirun.NamespacesFix)
	}
	return nil
}

func (h *Host) needJail(ctx context.Context) error {
	if h.jails.Load() {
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
	turn, release, err := h.confined(turn)
	defer release()
	if err != nil {
		return hosts.Exit{}, err
	}
	return bubblewrap.Run(ctx, h.opts, turn, tempOf(turn), script, output)
}

func tempOf(turn hosts.Turn) string { return filepath.Join(turn.Scratch, "tmp") }

// settingsFolders hold hooks, plugins and servers that the user's own programs
// run, outside any sandbox, when they are started in a workspace.
var settingsFolders = []string{".git", ".gemini", ".opencode", ".claude", ".codex"}

// confined adds to a checked turn what holds in every jail. The caller releases
// the workspace once the processes have gone, even after an error.
func (h *Host) confined(turn hosts.Turn) (_ hosts.Turn, release func(), err error) {
	own := h.Secrets()
	turn.CredentialEnv = slices.Concat(turn.CredentialEnv, own.Variables)
	turn.Hidden, turn.Readable = slices.Clone(turn.Hidden), slices.Clone(turn.Readable)
	turn.Writable = append(slices.Clip(turn.Writable), tempOf(turn))
	for _, path := range append(own.Paths, h.opts.Sessions) {
		if path = fspath.Real(path); path != turn.Workspace && !slices.Contains(turn.Readable, path) {
			turn.Hidden = append(turn.Hidden, path)
		}
	}

	var held []string
	release = func() { placeholders.release(held) }
	rules := clirun.RulesOf(turn)
	for _, name := range slices.Concat(settingsFolders, h.agent.projectSettings()) {
		path := filepath.Join(turn.Workspace, name)
		if rules.At(path) == clirun.Write {
			held, err = append(held, path), errors.Join(err, placeholders.hold(path))
		}
		// A link in the repository must not open what is hidden.
		if path = fspath.Real(path); rules.At(path) == clirun.Write {
			turn.Readable = append(turn.Readable, path)
		}
	}
	return turn, release, errors.Join(err, os.MkdirAll(tempOf(turn), 0o700))
}

// placeholders are the empty folders that stand where settings could be planted,
// since only what exists can be made read-only. Git does not see them.
var placeholders = holds{count: map[string]int{}}

// holds counts the jails that use each path. Removing a folder would lift its mount in all of them.
type holds struct {
	mu    sync.Mutex
	count map[string]int
}

func (h *holds) hold(path string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.count[path]++
	// What we cannot make, the turn cannot either.
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, os.ErrExist) && !errors.Is(err, os.ErrPermission) && !errors.Is(err, syscall.EROFS) {
		return err
	}
	return nil
}

func (h *holds) release(paths []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, path := range paths {
		if h.count[path]--; h.count[path] == 0 {
			delete(h.count, path)
			_ = syscall.Rmdir(path) // it removes only an empty folder, such as one that a killed daemon left
		}
	}
}
