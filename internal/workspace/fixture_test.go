package workspace

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"agenticmail/internal/sys/fspath"
	"agenticmail/internal/testkit/need"
)

const testBranch = "agenticmail/fix"

// fixture is a user with a repository in $ROOT/repo, whose branch main has one commit.
type fixture struct {
	testing.TB
	root string
	git  Git
}

// newFixture runs setup in the new repository before its first commit.
func newFixture(t testing.TB, setup string) *fixture {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	need.Program(t, "git")
	// The name has what a shell or a filter's command would take for its own.
	root := filepath.Join(fspath.Real(t.TempDir()), "it's%f")
	f := &fixture{TB: t, root: root, git: Git{Locks: filepath.Join(root, "locks"), Env: []string{
		"PATH=" + filepath.Join(root, "bin") + ":" + os.Getenv("PATH"), "HOME=" + root, "ROOT=" + root, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=u", "GIT_AUTHOR_EMAIL=u@localhost", "GIT_COMMITTER_NAME=u", "GIT_COMMITTER_EMAIL=u@localhost",
	}}}
	f.check(os.MkdirAll(filepath.Join(root, "bin"), 0o700))
	f.sh(root, "git init -q -b main --template= repo; cd repo; mkdir .git/info .git/hooks\n"+setup+"\ngit add -A; git commit -q --allow-empty -m first")
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// refused checks an error's kind and words.
func (f *fixture) refused(err, kind error, words string) {
	f.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		f.Fatalf("got the error %v, want %v with %q", err, kind, words)
	}
}

func (f *fixture) equal(got, want string) {
	f.Helper()
	if got != want {
		f.Fatalf("got %q, want %q", got, want)
	}
}

func (f *fixture) sh(dir, script string) string {
	f.Helper()
	cmd := exec.Command("sh", "-ec", script)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = dir, f.git.Env, &stderr
	out, err := cmd.Output()
	if err != nil {
		f.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}

// user runs a script in the user's checkout, and gives its output on one line.
func (f *fixture) user(script string) string {
	f.Helper()
	return f.sh(filepath.Join(f.root, "repo"), script)
}

func (f *fixture) repo() *Repo {
	f.Helper()
	r, err := f.git.Open(f.Context(), filepath.Join(f.root, "repo"))
	f.check(err)
	return r
}

func (f *fixture) worktree(branch string) Worktree {
	name := filepath.Base(branch)
	return f.repo().Worktree(filepath.Join(f.root, "home", name), branch, filepath.Join(f.git.Locks, name))
}

// open gives the worktree of a branch, which is cut from main if it is new.
func (f *fixture) open(branch string) Worktree {
	f.Helper()
	w := f.worktree(branch)
	_, err := w.Open(f.Context(), f.user("git rev-parse main"))
	f.check(err)
	return w
}

// turn runs a script as an agent would, and commits.
func (f *fixture) turn(w Worktree, script string) Result {
	f.Helper()
	f.sh(w.dir, script)
	result, err := w.Commit(f.Context(), Message{Author: "vesper", Email: "vesper@localhost", Text: "Change things"})
	f.check(err)
	return result
}

func (f *fixture) files(commit string) string {
	f.Helper()
	return f.user("git ls-tree -r --name-only " + commit)
}

// program puts a script first on the PATH.
func (f *fixture) program(name, script string) {
	f.Helper()
	f.sh(f.root, "cat >bin/"+name+" <<'END'\n#!/bin/sh\n"+script+"\nEND\nchmod +x bin/"+name)
}
