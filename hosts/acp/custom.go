package acp

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/clirun"
	"agenticmail/internal/sys/fspath"
)

// New returns the host that opts.Custom describes. Without that, its name is empty.
func New(opts hosts.Options) *Host {
	c := custom{Custom: orZero(opts.Custom), sessions: opts.Sessions}
	c.names = []string{c.Name}
	command := cmp.Or(opts.Command, c.Name)
	if program := filepath.Base(command); program != c.Name && !launchers.MatchString(program) {
		c.names = append(c.names, program)
	}
	return newHost(c.Name, clirun.CLI{Title: c.Name, Install: "its own installer", SignIn: command, Tested: "0.0.0"}, c, opts)
}

// custom is a CLI of which we know only what the config says.
type custom struct {
	hosts.Custom
	sessions string
	// names are the words that its folders and variables may be named after.
	names []string
}

var (
	// launchers run other programs, and their folders are not the CLI's.
	launchers = regexp.MustCompile(`^(node|np[mx]|pnp[mx]|yarn|bunx?|deno|uvx?|pipx|python[\d.]*|cargo|go|java|docker|podman|ssh|env|\w{0,2}sh)$`)
	// historyFile matches the files that may hold the user's own conversations.
	historyFile = regexp.MustCompile(`(?i)\.(db|sqlite3?|jsonl|log)\b|history`)
)

// maxSettings is the size past which a file is taken for something other than settings.
const maxSettings = 1 << 20

// folders are the user's folders in which the CLI may keep something.
func (c custom) folders(env clirun.Env) []string {
	folders := slices.Clone(c.Folders)
	if len(folders) == 0 {
		for _, name := range c.names {
			dirs := xdgFolders(env, name)
			folders = append(folders, filepath.Join(env.Get("HOME"), "."+name), dirs.config, dirs.data, dirs.state, dirs.cache)
		}
	}
	return slices.DeleteFunc(folders, func(folder string) bool { return fspath.Within(fspath.Real(folder), fspath.Real(c.sessions)) })
}

func (c custom) secrets(env clirun.Env) hosts.Secrets {
	return hosts.Secrets{Paths: c.folders(env), Variables: c.Variables}
}

func (c custom) variables() []string {
	prefixes := slices.Clone(c.Variables)
	for _, name := range c.names {
		prefixes = append(prefixes, envName(name)+"_")
	}
	return prefixes
}

func envName(name string) string { return strings.ToUpper(strings.ReplaceAll(name, "-", "_")) }

// signedIn cannot tell, so the first turn finds out.
func (custom) signedIn(clirun.Env) error { return nil }

func (custom) runsFrom(string, bool) []string { return nil }

func (c custom) projectFolders() (names []string) {
	for _, name := range c.names {
		names = append(names, "."+name)
	}
	return names
}

// prepare gives a jailed session its own folders, with copies of the user's settings and sign-in.
func (c custom) prepare(l *launch) error {
	if l.args = c.Args; !l.jailed() {
		return nil
	}
	for name := range l.user.All() {
		if slices.Contains(c.Variables, name) || slices.ContainsFunc(c.names, func(own string) bool { return strings.HasPrefix(name, envName(own)+"_") }) {
			l.signInWith(name)
		}
	}
	// Some CLIs write in the workspace's folder of their name, which is read-only. An empty one can be the session's.
	for _, name := range c.projectFolders() {
		folder := filepath.Join(l.turn.Workspace, name)
		if entries, err := os.ReadDir(folder); err == nil && len(entries) == 0 && fspath.Real(folder) == folder {
			if _, err := l.replace(folder); err != nil {
				return err
			}
		}
	}
	for _, folder := range c.folders(l.user) {
		entries, err := os.ReadDir(folder)
		if err != nil && len(c.Folders) == 0 { // a wrong guess
			continue
		}
		own, err := l.replace(folder)
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			if info, gone := os.Stat(path); gone == nil && info.Mode().IsRegular() && info.Size() <= maxSettings && !historyFile.MatchString(entry.Name()) {
				err = errors.Join(err, l.copyIn(own, entry.Name(), path))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// xdg are a program's folders under the XDG conventions.
type xdg struct{ config, data, state, cache string }

func xdgFolders(env clirun.Env, name string) xdg {
	in := func(variable, usual string) string {
		return filepath.Join(cmp.Or(env.Get(variable), filepath.Join(env.Get("HOME"), usual)), name)
	}
	return xdg{in("XDG_CONFIG_HOME", ".config"), in("XDG_DATA_HOME", ".local/share"), in("XDG_STATE_HOME", ".local/state"), in("XDG_CACHE_HOME", ".cache")}
}
