// Package fspath compares paths, and removes folders that builds have filled.
package fspath

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Real is path made absolute, with the symlinks of its existing part resolved.
func Real(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Real(parent), filepath.Base(path))
	}
	return path
}

// Resolver is Real for many paths at one moment. It looks at each folder once, and not below one that is missing.
type Resolver map[string]found

type found struct {
	real   string
	exists bool
}

// Real gives what the function Real does.
func (r Resolver) Real(path string) string { return r.find(path).real }

// Exists reports whether path leads to anything.
func (r Resolver) Exists(path string) bool { return r.find(path).exists }

func (r Resolver) find(path string) found {
	f, ok := r[path]
	if ok {
		return f
	}
	abs, err := filepath.Abs(path)
	if err != nil || abs == filepath.Dir(abs) {
		return found{Real(path), err == nil}
	}
	parent := r.find(filepath.Dir(abs))
	if f.real = filepath.Join(parent.real, filepath.Base(abs)); parent.exists {
		info, err := os.Lstat(f.real)
		if err == nil && info.Mode()&os.ModeSymlink != 0 {
			f.real = Real(f.real)
			_, err = os.Stat(f.real)
		}
		f.exists = err == nil
	}
	r[path] = f
	return f
}

// Within reports whether path is dir or lies under it.
func Within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// WithinAny reports whether path is within one of dirs.
func WithinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(dir, path) })
}

// HoldsAny reports whether one of paths is within dir.
func HoldsAny(dir string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return Within(dir, path) })
}

// RemoveAll is os.RemoveAll for a tree that may hold read-only folders, as Go's
// module cache does.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	if root, err := os.OpenRoot(dir); err == nil {
		defer root.Close()
		// What cannot be opened up is reported by the second try.
		_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = root.Chmod(name, 0o700)
			}
			return nil
		})
	}
	return os.RemoveAll(dir)
}
