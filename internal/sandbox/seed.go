package sandbox

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"agenticmail/internal/sys/fspath"
)

// Folders in an agent's cache.
const (
	npmFolder   = "npm"
	cargoFolder = "cargo"
)

// installed are programs that tools keep in the user's cache folder and only
// read. Moving XDG_CACHE_HOME would lose them.
var installed = [][2]string{{"PLAYWRIGHT_BROWSERS_PATH", "ms-playwright"}, {"CYPRESS_CACHE_FOLDER", "Cypress"}, {"COREPACK_HOME", "node/corepack"}}

// seed gives a cache what the user has downloaded for the toolchains that the
// workspace needs, and returns the variables that this takes. A build can do
// without any of it, so a failure is only logged.
func (m Machine) seed(cache *os.Root, spec Spec, t tools, hidden []string) (env []string) {
	var err error
	if t.Npm.Cache != "" {
		err = mirror(cache, npmFolder+"/_cacache", filepath.Join(t.Npm.Cache, "_cacache"), part{"content-v2", link}, part{"index-v5", duplicate})
	}
	if len(projects(spec.Workspace, cargoManifest)) > 0 {
		err = errors.Join(err, mirror(cache, cargoFolder, m.cargoHome(),
			part{"config.toml", link}, part{"config", link}, part{"registry/cache", link}, part{"registry/index", duplicate}, part{"git/db", duplicate}))
	}
	if settings, secret := m.publicNpmrc(); secret && slices.Contains(hidden, fspath.Real(m.npmrc())) {
		err = errors.Join(err, replace(cache, "npmrc", settings, time.Now()))
		path := filepath.Join(fspath.Real(cache.Name()), "npmrc")
		env = append(env, "npm_config_userconfig="+path, "NPM_CONFIG_USERCONFIG="+path)
	}
	for _, program := range installed {
		dir := filepath.Join(cmp.Or(m.env.Get("XDG_CACHE_HOME"), filepath.Join(m.env.Get("HOME"), ".cache")), program[1])
		if _, err := os.Stat(dir); err == nil && !m.env.Has(program[0]) {
			env = append(env, program[0]+"="+dir)
		}
	}
	if err != nil {
		slog.Warn("cannot give an agent all of the user's downloads", "account", spec.Account, "error", err)
	}
	return env
}

// part is a file or folder of a tool's cache, and how its files get into the agent's.
type part struct {
	path string
	add  func(cache *os.Root, name, source string) error
}

// mirror brings the parts of the user's cache from into the folder to. Folders
// are real, so that the agent can add its own downloads.
func mirror(cache *os.Root, to, from string, parts ...part) error {
	stamp, changed := filepath.Join(to, ".mirrored"), lastChange(from)
	if info, err := cache.Stat(stamp); changed.IsZero() || err == nil && info.ModTime().Equal(changed) {
		return nil
	}
	if err := cache.MkdirAll(to, 0o700); err != nil {
		return err
	}
	for _, part := range parts {
		dropBrokenLinks(cache, filepath.Join(to, part.path))
		err := filepath.WalkDir(filepath.Join(from, part.path), func(source string, entry fs.DirEntry, err error) error {
			name := filepath.Join(to, source[len(filepath.Clean(from)):])
			switch {
			case err == nil && entry.IsDir():
				err = cache.MkdirAll(name, 0o700)
			case err == nil:
				err = part.add(cache, name, source)
			}
			if errors.Is(err, fs.ErrNotExist) {
				return nil // the user has no such part, or their tool is at work in it
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return replace(cache, stamp, nil, changed)
}

// dropBrokenLinks removes the links to downloads that the user has deleted. A
// tool would try to write its own download through one.
func dropBrokenLinks(cache *os.Root, dir string) {
	_ = fs.WalkDir(cache.FS(), dir, func(name string, entry fs.DirEntry, err error) error { // a new cache has no such folder
		if err == nil && entry.Type() == fs.ModeSymlink {
			if _, err := os.Stat(filepath.Join(cache.Name(), name)); errors.Is(err, fs.ErrNotExist) {
				return cache.Remove(name)
			}
		}
		return nil
	})
}

// lastChange tells when a download last touched a cache, without reading all of
// it: npm's passes through tmp, and cargo's lands in registry/cache/NAME or git/db/NAME.
func lastChange(dir string) (last time.Time) {
	for _, pattern := range []string{".", "tmp", "registry/cache/*", "git/db/*"} {
		names, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are valid
		for _, name := range names {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.ModTime().After(last) {
				last = info.ModTime()
			}
		}
	}
	return last
}

// link is for a file that never changes. Not a hard link, through which the agent could write.
func link(cache *os.Root, name, source string) error {
	if err := cache.Symlink(source, name); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// maxDuplicate is above any index file. What is larger is one of git's packs, which never change.
const maxDuplicate = 4 << 20

// duplicate is for a file that the tool rewrites in place. The agent's own is kept if it is newer.
func duplicate(cache *os.Root, name, source string) error {
	theirs, err := os.Lstat(source)
	if err != nil {
		return err
	}
	if theirs.Size() > maxDuplicate || !theirs.Mode().IsRegular() {
		return link(cache, name, source)
	}
	if ours, err := cache.Lstat(name); err == nil && !ours.ModTime().Before(theirs.ModTime()) {
		return nil
	}
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	return replace(cache, name, data, theirs.ModTime())
}

// replace makes a file under a name of its own and moves it into place, so that
// a turn that shares the cache never sees half of it.
func replace(cache *os.Root, name string, data []byte, modified time.Time) error {
	next := name + "." + rand.Text()
	err := cmp.Or(cache.WriteFile(next, data, 0o600), cache.Chtimes(next, modified, modified))
	if err == nil {
		err = cache.Rename(next, name)
	}
	if err != nil {
		_ = cache.Remove(next) // it may never have been made
	}
	return err
}
