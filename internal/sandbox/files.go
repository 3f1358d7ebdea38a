package sandbox

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"agenticmail/internal/home"
	"agenticmail/internal/sys/fspath"
)

// layout is what a machine has to hide, as real paths.
type layout struct {
	// secrets are the daemon's, and are never opened.
	secrets []string
	// home is the daemon's home and the folders in it. The whole of it is
	// hidden, because a hidden file is exposed when it is replaced by a rename.
	// An agent sees only its own workspace and cache there.
	home []string
	// credentials are the user's, and `readable` opens them.
	credentials []string
	// real resolves links, and exists says whether a path is there.
	real   func(string) string
	exists func(string) bool
}

func (m Machine) layout(hostSecrets []string) layout {
	resolver := fspath.Resolver{}
	l := layout{
		secrets:     append(m.config.SecretFiles(), m.home.Private(), m.home.ConfigFile()),
		home:        []string{string(m.home), m.home.Workspace(""), m.home.Cache(""), m.home.Team(""), m.home.Worktree(""), m.home.Outputs(), m.home.Roles()},
		credentials: m.credentials(hostSecrets),
		real:        resolver.Real,
		exists:      resolver.Exists,
	}
	for _, paths := range [][]string{l.secrets, l.home, l.credentials} {
		for i, path := range paths {
			paths[i] = l.real(path)
		}
	}
	return l
}

// files are the paths of one sandbox, apart from its workspace and cache.
type files struct{ hidden, readable, writable []string }

// files decides what a sandbox hides and opens.
func (l layout) files(spec Spec) (files, error) {
	p, workspace := spec.Persona, l.real(spec.Workspace)
	if fspath.WithinAny(l.secrets, workspace) {
		return files{}, fmt.Errorf("the workspace %s holds the daemon's secrets", spec.Workspace)
	}
	f, err := l.open([]string{spec.Workspace, workspace}, p.Readable, slices.Concat(p.Writable, spec.Grant.Writable))
	if err != nil {
		return f, err
	}
	// A missing path would leave an empty placeholder in a writable folder.
	f.hidden = slices.DeleteFunc(slices.Concat(l.home, l.credentials), func(path string) bool {
		return path == workspace || fspath.WithinAny(f.readable, path) || !l.exists(path)
	})
	f.hidden = append(f.hidden, l.secrets...)
	slices.Sort(f.hidden)
	f.hidden = slices.Compact(f.hidden)
	if len(spec.Repository) > 0 {
		f.readable = slices.Concat(f.readable, []string{filepath.Join(workspace, ".git")}, spec.Repository)
	}
	return f, nil
}

// open checks the paths that an account names, and gives those that change
// anything. workspace holds the names of the workspace.
func (l layout) open(workspace, readable, writable []string) (f files, err error) {
	if readable, err = absolute("readable", readable); err != nil {
		return f, err
	}
	if writable, err = absolute("writable", writable); err != nil {
		return f, err
	}
	// An agent may have replaced a path in the workspace or in a writable folder
	// with a link to anywhere, so such a link is not followed.
	planted := func(path string) bool {
		return slices.ContainsFunc(slices.Concat(workspace, writable), func(dir string) bool {
			rel, _ := filepath.Rel(dir, path) // both are absolute
			return dir != path && filepath.IsLocal(rel) && l.real(path) != filepath.Join(l.real(dir), rel)
		})
	}
	daemons := slices.Concat(l.secrets, l.home)
	for _, path := range readable {
		switch target := l.real(path); {
		case fspath.WithinAny(daemons, target):
			return f, fmt.Errorf("readable cannot be %s: the daemon's home and secrets stay hidden", path)
		case fspath.WithinAny(l.credentials, target) && !planted(path) && l.exists(target):
			f.readable = append(f.readable, target)
		}
	}
	for _, path := range writable {
		switch target := l.real(path); {
		case fspath.WithinAny(daemons, target):
			return f, fmt.Errorf("writable cannot be %s: the daemon's home and secrets stay hidden", path)
		case fspath.WithinAny(l.credentials, target):
			return f, fmt.Errorf("writable cannot be %s, which holds credentials: `readable` lets an agent read them", path)
		case target == "/":
			return f, errors.New("writable cannot be /: name the folders that are needed, or give full access")
		case !planted(path) && l.exists(target):
			f.writable = append(f.writable, target)
		}
	}
	return f, nil
}

// absolute expands the ~ that a role's file or the console may hold.
func absolute(key string, paths []string) (resolved []string, err error) {
	for _, path := range paths {
		if !filepath.IsAbs(path) && path != "~" && !strings.HasPrefix(path, "~/") {
			return nil, fmt.Errorf("%s cannot be %q: give a full path", key, path)
		}
		if path, err = home.Resolve(path, ""); err != nil {
			return nil, err
		}
		if strings.ContainsAny(path, `*?[]\`) {
			return nil, fmt.Errorf(`%s cannot be %q: name one path, without * ? [ ] or \`, key, path)
		}
		resolved = append(resolved, path)
	}
	return resolved, nil
}
