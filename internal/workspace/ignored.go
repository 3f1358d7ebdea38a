package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"agenticmail/internal/sys/atomicfile"
	"agenticmail/internal/sys/fspath"
)

// ignoredFile holds, in a worktree's git directory, what NoteIgnored has found.
const ignoredFile = "agenticmail-ignored"

// NoteIgnored records which ignored files and folders the worktree has, for RemoveNewIgnored.
func (w Worktree) NoteIgnored(ctx context.Context) error {
	s, err := w.enter(ctx)
	if err != nil {
		return err
	}
	paths, err := s.ignored(ctx)
	if err != nil {
		return err
	}
	return explain(atomicfile.Write(filepath.Join(s.gitDir, ignoredFile), []byte(strings.Join(paths, "\x00")), 0o600))
}

// RemoveNewIgnored deletes the ignored files and folders that have appeared since NoteIgnored.
// It does not look into a folder that was ignored as a whole by then, such as a build's cache.
func (w Worktree) RemoveNewIgnored(ctx context.Context) error {
	s, err := w.enter(ctx)
	if err != nil {
		return err
	}
	noted, err := os.ReadFile(filepath.Join(s.gitDir, ignoredFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil // the worktree has been made again since
	} else if err != nil {
		return err
	}
	supplied, err := s.supplied()
	if err != nil {
		return err
	}
	old, above := map[string]bool{".agenticmail": true}, map[string]bool{}
	for _, p := range append(splitList(string(noted)), supplied...) {
		old[path.Clean(p)] = true
		for dir := path.Dir(path.Clean(p)); dir != "."; dir = path.Dir(dir) {
			above[dir] = true
		}
	}
	paths, err := s.ignored(ctx)
	for _, p := range paths {
		stays := above[path.Clean(p)]
		for at := path.Clean(p); !stays && at != "."; at = path.Dir(at) {
			stays = old[at]
		}
		if !stays {
			err = cmp.Or(err, fspath.RemoveAll(filepath.Join(s.dir, p)))
		}
	}
	return err
}

// ignored lists the ignored paths. A folder with nothing else in it ends in a slash, and stands for all that it holds.
func (s *session) ignored(ctx context.Context) ([]string, error) {
	return s.git.list(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
}
