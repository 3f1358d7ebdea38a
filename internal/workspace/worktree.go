package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"agenticmail/internal/sys/atomicfile"
	"agenticmail/internal/sys/fspath"
)

// What the daemon keeps in a worktree's git directory, where no sandboxed agent can write.
const (
	stateFile    = "agenticmail.json"
	suppliedFile = "agenticmail-supplied"
	emptyFolder  = "agenticmail-empty"
)

// Worktree is an agent's own checkout. Call one of its methods at a time.
type Worktree struct {
	repo *Repo
	// dir has its links resolved.
	dir, branch, lock string
}

// Worktree names a worktree, which need not exist. Its commands wait for lock,
// which is the one that the agent's turns hold.
//
// With a branch, it is made by Open and its work is taken by Commit. Without
// one, the caller keeps track of the commits, with Checkout and Snapshot.
func (r *Repo) Worktree(dir, branch, lock string) Worktree {
	return Worktree{r, filepath.Join(fspath.Real(filepath.Dir(dir)), filepath.Base(dir)), branch, lock}
}

// state is what the daemon remembers of a worktree.
type state struct {
	// Head is the commit that the files are changes to.
	Head string `json:"head"`
	// Target is the tree that the files are being set to, until that is finished.
	Target string `json:"target,omitempty"`
	// Merging is the other side of a merge whose Conflicts the agent is to resolve.
	Merging   string `json:"merging,omitempty"`
	Conflicts string `json:"conflicts,omitempty"`
	// Made is true once the first checkout is whole, and SetUp after FinishSetup.
	Made       bool        `json:"made"`
	SetUp      bool        `json:"set_up"`
	Submodules []submodule `json:"submodules,omitempty"`
}

// session is a worktree for the length of one operation.
type session struct {
	Worktree
	state
	gitDir string
	git    command
	// tree is that of the branch's commit, as enterBranch found it.
	tree string
	// unfiltered marks a worktree of an earlier version, which kept no state and applied no filter.
	unfiltered bool
}

// errNoWorktree means that the folder, or the repository's record of it, is missing or half made.
var errNoWorktree = errors.New("is no longer a worktree of the repository")

// load reads the worktree's state, and runs nothing.
func (w Worktree) load() (*session, error) {
	s := &session{Worktree: w, gitDir: w.repo.linked()[w.dir]}
	if s.gitDir == "" {
		return s, fmt.Errorf("%s %w", w.dir, errNoWorktree)
	}
	data, err := os.ReadFile(filepath.Join(s.gitDir, stateFile))
	switch {
	case err == nil:
		err = json.Unmarshal(data, &s.state)
	case errors.Is(err, fs.ErrNotExist) && exists(filepath.Join(s.gitDir, "index")):
		s.state, s.unfiltered, err = state{Head: firstLine(s.gitDir, "HEAD"), Made: true}, true, nil
	}
	if errors.Is(err, fs.ErrNotExist) || !isFolder(w.dir) {
		return s, fmt.Errorf("%s %w", w.dir, errNoWorktree)
	}
	s.git = w.repo.git.under(w.lock).
		with("GIT_DIR="+s.gitDir, "GIT_COMMON_DIR="+w.repo.GitDir, "GIT_WORK_TREE="+w.dir, "GIT_ALLOW_PROTOCOL=").
		set("core.ignoreStat", "false", "index.sparse", "false", "sparse.expectFilesOutsideOfPatterns", "false").
		set(w.repo.fromCheckout(filepath.Join(s.gitDir, emptyFolder))...)
	s.git.dir = w.dir
	return s, err
}

// enter begins an operation, by finishing what a crash cut short.
func (w Worktree) enter(ctx context.Context) (*session, error) {
	if err := w.awaitLock(ctx); err != nil {
		return nil, err
	}
	return w.resume(ctx)
}

// resume is enter for a caller that has waited for the lock.
func (w Worktree) resume(ctx context.Context) (*session, error) {
	s, err := w.load()
	if err != nil {
		return nil, err
	}
	err = errors.Join(
		os.RemoveAll(filepath.Join(s.gitDir, "index.lock")), os.RemoveAll(filepath.Join(s.gitDir, "HEAD.lock")),
		os.MkdirAll(filepath.Join(s.gitDir, emptyFolder), 0o700),
	)
	if err == nil && s.unfiltered {
		err = s.refreshUnfiltered(ctx)
	}
	if err == nil && s.Target != "" {
		err = s.writeFiles(ctx)
	}
	return s, explain(err)
}

// awaitLock returns once no process is left that may write to the worktree.
func (w Worktree) awaitLock(ctx context.Context) error {
	return newCommand(w.repo.from.Env, "/").under(w.lock).do(ctx, "version")
}

func (s *session) save() error {
	return explain(atomicfile.WriteJSON(filepath.Join(s.gitDir, stateFile), s.state))
}

// Dir is the worktree's folder.
func (w Worktree) Dir() string { return w.dir }

// Exists reports whether the worktree has been made.
func (w Worktree) Exists() bool {
	s, err := w.load()
	return err == nil && s.Made
}

// GitDirs lists the folders outside the worktree that git reads when it runs
// there. A sandbox must show them, read-only.
func (w Worktree) GitDirs() []string {
	dirs := []string{w.repo.GitDir}
	objects := filepath.Join(w.repo.GitDir, "objects")
	alternates, _ := os.ReadFile(filepath.Join(objects, "info", "alternates")) // few repositories have any
	for line := range strings.Lines(string(alternates)) {
		if dir := strings.TrimSpace(line); dir != "" && !strings.HasPrefix(dir, "#") {
			dirs = append(dirs, absolute(objects, dir))
		}
	}
	s, _ := w.load() // one that is missing has no submodules
	for _, m := range s.Submodules {
		if m.GitDir != "" && !strings.HasPrefix(m.GitDir, w.repo.GitDir+"/") {
			dirs = append(dirs, m.GitDir)
		}
	}
	return dirs
}

// Checkout makes a worktree without a branch hold exactly a tree, as
// uncommitted changes to head. Ignored files stay, since they are mostly the
// caches of builds.
func (w Worktree) Checkout(ctx context.Context, head, tree string) error {
	s, err := w.enter(ctx)
	if errors.Is(err, errNoWorktree) {
		return w.create(ctx, head, tree)
	} else if err != nil {
		return err
	}
	return s.checkout(ctx, head, tree)
}

// create makes the worktree afresh.
func (w Worktree) create(ctx context.Context, head, tree string) error {
	if err := errors.Join(w.Remove(ctx), os.MkdirAll(filepath.Dir(w.dir), 0o700)); err != nil {
		return explain(err)
	}
	if w.branch != "" {
		if err := w.repo.checkUnused(ctx, w.branch); err != nil {
			return err
		}
	}
	// This also copies the checkout's sparse patterns.
	if err := w.repo.exclusive().do(ctx, "worktree", "add", "--quiet", "--force", "--detach", "--no-checkout", w.dir, head); err != nil {
		return err
	}
	s := &session{Worktree: w, gitDir: w.repo.linked()[w.dir], state: state{Head: head, Target: tree}}
	if s.gitDir == "" {
		return fmt.Errorf("git has recorded the worktree %s under another path", w.dir)
	}
	if err := errors.Join(w.repo.shareKeys(s.gitDir), s.save()); err != nil {
		return explain(err)
	}
	_, err := w.enter(ctx)
	return err
}

// checkout sets the files to a tree, as changes to head, with no merge under way.
func (s *session) checkout(ctx context.Context, head, tree string) error {
	return s.checkoutMerge(ctx, head, tree, "", "")
}

func (s *session) checkoutMerge(ctx context.Context, head, tree, merging, conflicts string) error {
	s.Head, s.Target, s.Merging, s.Conflicts = head, tree, merging, conflicts
	if err := s.save(); err != nil {
		return err
	}
	return explain(s.writeFiles(ctx))
}

// writeFiles brings the folder to the recorded target, from any state.
func (s *session) writeFiles(ctx context.Context) error {
	if err := s.repo.fetchMissing(ctx, s.Target, filepath.Join(s.gitDir, "info", "sparse-checkout")); err != nil {
		return err
	}
	if err := s.git.do(ctx, "read-tree", "--reset", "-u", s.Target); err != nil {
		return err
	}
	prepare := s.removeUntracked
	if !s.Made {
		prepare = s.copyIncluded
	}
	for _, step := range []func(context.Context) error{prepare, s.checkoutSubmodules, s.point} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	s.Target, s.Made = "", true
	return s.save()
}

// point makes the agent's own git see the right repository and commit.
func (s *session) point(ctx context.Context) error {
	pointer := filepath.Join(s.dir, ".git")
	if err := fspath.RemoveAll(pointer); err != nil {
		return err
	}
	if err := os.WriteFile(pointer, []byte("gitdir: "+s.gitDir+"\n"), 0o600); err != nil {
		return explain(err)
	}
	switch current := firstLine(s.gitDir, "HEAD"); {
	case s.branch != "" && current != "ref: "+heads+s.branch:
		return s.git.do(ctx, "symbolic-ref", "HEAD", heads+s.branch)
	case s.branch == "" && current != s.Head:
		return s.git.do(ctx, "update-ref", "--no-deref", "HEAD", s.Head)
	}
	return nil
}

// removeUntracked deletes the files that the next snapshot would add, and the folders that this empties.
func (s *session) removeUntracked(ctx context.Context) error {
	paths, err := s.untracked(ctx)
	for _, path := range paths {
		err = cmp.Or(err, fspath.RemoveAll(filepath.Join(s.dir, path)))
		for dir := filepath.Dir(filepath.Clean(path)); dir != "." && os.Remove(filepath.Join(s.dir, dir)) == nil; {
			dir = filepath.Dir(dir)
		}
	}
	return err
}

// Remove deletes the worktree with all that is uncommitted in it. Its branch stays.
func (w Worktree) Remove(ctx context.Context) error {
	if err := w.awaitLock(ctx); err != nil {
		return err
	}
	// The folder goes at once, or a half-deleted one could be taken for the agent's work.
	trash := filepath.Join(filepath.Dir(w.dir), ".removed-"+filepath.Base(w.dir))
	if err := fspath.RemoveAll(trash); err != nil {
		return err
	}
	if err := os.Rename(w.dir, trash); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return explain(err)
	}
	if err := errors.Join(w.forget(), w.forgetPartial(ctx)); err != nil {
		return err
	}
	return fspath.RemoveAll(trash)
}

// forget deletes the repository's record of the worktree, and those of its submodules.
func (w Worktree) forget() error {
	s, _ := w.load() // whatever is there goes
	for _, m := range s.Submodules {
		if err := s.forgetSubmodule(m); err != nil {
			return err
		}
	}
	return os.RemoveAll(s.gitDir)
}

// forgetPartial deletes a record that a crash left half made or half deleted. That
// names no folder, so it is known by the name that git gives it, which is the folder's.
func (w Worktree) forgetPartial(ctx context.Context) error {
	record := filepath.Join(w.repo.GitDir, "worktrees", filepath.Base(w.dir))
	partial := func() bool { return exists(record) && firstLine(record, "gitdir") == "" }
	if !partial() {
		return nil
	}
	// Another worktree of that name may be in the making. Once its git has let go of the lock, its record is whole.
	if err := w.repo.exclusive().do(ctx, "version"); err != nil || !partial() {
		return err
	}
	return os.RemoveAll(record)
}
