package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"agenticmail/internal/sys/fspath"
	"agenticmail/internal/text/lazy"
)

// Snapshot is what a worktree holds.
type Snapshot struct {
	Tree    string
	Skipped []Skipped
}

// Skipped is a change that a commit cannot hold.
type Skipped struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

func (s Skipped) String() string { return s.Path + ": " + s.Reason }

// mountPoint matches the paths that Claude Code's sandbox protects by mounting
// over them. One that did not exist can be left behind as an empty file.
var mountPoint = lazy.Regexp(`^\.(bash_profile|bashrc|gitconfig|gitmodules|idea|vscode|mcp\.json|profile|ripgreprc|zprofile|zshrc|claude(/[^/]+)?|codex|agents|aws)$`)

// Snapshot stores all that the worktree holds and the user's git would not ignore.
func (w Worktree) Snapshot(ctx context.Context) (Snapshot, error) {
	s, err := w.enter(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	return s.snapshot(ctx)
}

// snapshot avoids `git add`, which runs git inside nested repositories, under their own settings.
func (s *session) snapshot(ctx context.Context) (result Snapshot, err error) {
	changed, err := s.dropDeleted(ctx)
	if err != nil {
		return result, err
	}
	added, err := s.newFiles(ctx)
	if err == nil {
		err = s.checkEncryptable(ctx, added)
	}
	if err != nil {
		return result, err
	}
	readable := slices.DeleteFunc(append(changed, added...), func(path string) bool {
		denied := errors.Is(unix.Faccessat(unix.AT_FDCWD, filepath.Join(s.dir, path), unix.R_OK, unix.AT_SYMLINK_NOFOLLOW), unix.EACCES)
		if denied {
			result.Skipped = append(result.Skipped, Skipped{path, "it cannot be read"})
		}
		return denied
	})
	refused, err := s.git.updateIndex(ctx, "--add", readable)
	if err != nil {
		return result, err
	}
	for _, path := range refused {
		result.Skipped = append(result.Skipped, Skipped{path, "git does not allow this name"})
	}
	for _, m := range s.Submodules {
		if reason, err := s.setAsideSubmodule(ctx, m); err != nil {
			return result, fmt.Errorf("the submodule %s: %w", m.Path, err)
		} else if reason != "" {
			result.Skipped = append(result.Skipped, Skipped{m.Path, reason})
		}
	}
	// A partial clone lacks the files outside its sparse patterns.
	result.Tree, err = s.git.run(ctx, "write-tree", "--missing-ok")
	return result, err
}

// dropDeleted takes the files that are gone out of the index, and lists the others that may have changed.
func (s *session) dropDeleted(ctx context.Context) (changed []string, err error) {
	entries, err := s.git.list(ctx, "diff-files", "-z", "--name-status", "--ignore-submodules=all")
	if err != nil {
		return nil, err
	}
	var gone []string
	for entry := range slices.Chunk(entries, 2) {
		status, path := entry[0], entry[1]
		if info, err := os.Lstat(filepath.Join(s.dir, path)); status == "D" || err != nil || !isFileOrLink(info) {
			gone = append(gone, path)
		} else {
			changed = append(changed, path)
		}
	}
	_, err = s.git.updateIndex(ctx, "--force-remove", gone)
	return changed, err
}

// newFiles lists the files to add. A repository that the agent made among them
// becomes a plain folder, or its files would be lost.
func (s *session) newFiles(ctx context.Context) ([]string, error) {
	paths, err := s.untracked(ctx)
	if err != nil {
		return nil, err
	}
	nested := false
	for _, path := range paths {
		if marker := filepath.Join(s.dir, path, ".git"); strings.HasSuffix(path, "/") && exists(marker) {
			if err := fspath.RemoveAll(marker); err != nil {
				return nil, err
			}
			nested = true
		}
	}
	if nested {
		return s.newFiles(ctx)
	}
	return slices.DeleteFunc(paths, s.isLeftover), nil
}

func (s *session) isLeftover(path string) bool {
	if !mountPoint().MatchString(path) {
		return false
	}
	info, err := os.Lstat(filepath.Join(s.dir, path))
	return err == nil && info.Size() == 0
}

// untracked lists what is neither in the index, ignored, supplied nor the daemon's own. A nested repository ends in a slash.
func (s *session) untracked(ctx context.Context) ([]string, error) {
	paths, err := s.git.list(ctx, "ls-files", "-z", "--others", "--exclude-standard", "--exclude=/.agenticmail")
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	supplied, err := s.supplied()
	if err != nil {
		return nil, err
	}
	return except(paths, supplied), nil
}
