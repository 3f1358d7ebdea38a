package acp

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/bubblewrap"
	"agenticmail/hosts/internal/clirun"
	"agenticmail/internal/sys/fspath"
)

// A workspace can hold settings that run commands. This file keeps a turn from
// obeying those that are there, and from leaving any for the user's own programs.

// hideProjectSettings covers what the CLI would run from the workspace and the folders
// above it. With full access nothing can be covered, so the turn is refused.
func (l *launch) hideProjectSettings() error {
	// What is in these two is the user's own.
	users := []string{fspath.Real(l.user.Get("HOME")), fspath.Real(filepath.Dir(geminiUserDir(l.user)))}
	var found []string
	for dir, last := l.turn.Workspace, ""; dir != last; dir, last = filepath.Dir(dir), dir {
		if !slices.Contains(users, dir) {
			found = append(found, l.host.agent.runsFrom(dir, dir == l.turn.Workspace)...)
		}
	}
	if len(found) == 0 {
		return nil
	}
	if !l.jailed() {
		return clirun.Reject("Give the account workspace-write access, under which that is ignored, or remove it.",
			"%s would obey %s, which can run any command, and with full access it cannot be kept from it", l.host.cli.Title, found[0])
	}
	empty, rules := filepath.Join(l.turn.Scratch, "empty.json"), clirun.RulesOf(l.turn)
	for _, path := range found {
		path = fspath.Real(path)
		switch info, err := os.Stat(path); {
		case err != nil, rules.At(path) == clirun.Hide:
		case info.IsDir():
			l.turn.Hidden = append(l.turn.Hidden, path)
		default: // a hidden file cannot be read, which stops the CLI
			l.binds = append(l.binds, bubblewrap.Bind{From: empty, At: path})
		}
	}
	return os.WriteFile(empty, []byte("{}\n"), 0o600)
}

var (
	// settingsFolders hold hooks, plugins and servers that the user's own programs
	// run, outside any sandbox, when they are started in a workspace.
	settingsFolders = []string{".git", ".gemini", ".opencode", ".claude", ".codex"}
	// settingsFiles do too. No empty folder can stand in for one: OpenCode would stop at it.
	settingsFiles = []string{"opencode.json", "opencode.jsonc", ".mcp.json"}
)

// guard keeps one jail from planting settings at the top of its workspace.
type guard struct {
	// held are the folders that it has made sure of, and absent the files that were not there.
	held, absent []string
	// links are the settings that were symbolic links, which no mount can keep from being replaced.
	links []link
}

type link struct {
	path, target string
	broken       bool
}

func readLink(path string) (link, bool) {
	target, err := os.Readlink(path)
	_, missing := os.Stat(path)
	return link{path, target, missing != nil}, err == nil
}

// protect gives the paths that must be read-only. The caller releases the guard
// once the processes have gone, even after an error.
func (g *guard) protect(turn hosts.Turn, folders []string) (readable []string, err error) {
	rules := clirun.RulesOf(turn)
	for _, name := range slices.Concat(settingsFolders, folders, settingsFiles) {
		path := filepath.Join(turn.Workspace, name)
		switch link, isLink := readLink(path); {
		case rules.At(path) != clirun.Write:
		case isLink:
			g.links = append(g.links, link)
		case !slices.Contains(settingsFiles, name):
			g.held, err = append(g.held, path), errors.Join(err, placeholders.hold(path))
		case !nameTaken(path):
			g.absent = append(g.absent, path)
		}
		// A link in the repository must not open what is hidden.
		if path = fspath.Real(path); rules.At(path) == clirun.Write {
			readable = append(readable, path)
		}
	}
	return readable, err
}

// setAside renames the settings that have appeared or taken a link's place, and says so.
func (g *guard) setAside() (remarks []string) {
	rename := func(path string) {
		aside := path + ".proposed"
		for n := 2; nameTaken(aside); n++ {
			aside = fmt.Sprintf("%s.%d.proposed", path, n)
		}
		if os.Rename(path, aside) == nil {
			remarks = append(remarks, fmt.Sprintf("%s can run commands outside the sandbox, so it was renamed %s", filepath.Base(path), filepath.Base(aside)))
		}
	}
	for _, path := range g.absent {
		rename(path)
	}
	for _, before := range g.links {
		if now, _ := readLink(before.path); now != before {
			rename(before.path)
			if !before.broken { // its target was read-only
				_ = os.Symlink(before.target, before.path) // without it, nothing is planted either
			}
		}
	}
	return remarks
}

func nameTaken(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (g *guard) release() {
	g.setAside()
	placeholders.release(g.held)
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
