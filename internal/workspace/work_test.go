package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"agenticmail/internal/testkit/need"
)

func TestARemovedWorktreeIsMadeAgainFromItsBranch(t *testing.T) {
	f := newFixture(t, "touch a")
	w := f.open(testBranch)
	commit := f.turn(w, "touch b").Commit
	f.check(w.Remove(t.Context()))
	f.user("git switch -q " + testBranch)
	_, err := w.Open(t.Context(), "")
	f.refused(err, ErrInTheWay, "is checked out in")
	f.refused(w.repo.DeleteBranch(t.Context(), testBranch), ErrInTheWay, "is checked out in")
	f.user("git switch -q main")
	head, err := w.Open(t.Context(), "")
	f.check(err)
	f.equal(head+" "+f.sh(w.dir, "ls; git branch --show-current"), commit+" a b "+testBranch)

	for range 2 {
		f.check(w.Remove(t.Context()))
		f.check(w.repo.DeleteBranch(t.Context(), testBranch))
	}
	f.equal(f.user("git branch; ls -A ../home"), "* main")
}

func TestARecordThatACrashLeftHalfMadeOrHalfDeletedIsRemoved(t *testing.T) {
	f := newFixture(t, "echo 1 >a")
	f.user("mkdir -p .git/worktrees/fix .git/worktrees/theirs; echo initializing >.git/worktrees/fix/locked")
	w := f.open(testBranch)
	f.equal(f.user("ls .git/worktrees"), "fix theirs")

	f.user("mv ../home/fix ../home/.removed-fix; rm .git/worktrees/fix/gitdir")
	f.check(w.Remove(t.Context()))
	f.equal(f.user("ls .git/worktrees; ls -A ../home"), "theirs")
}

func TestUnfinishedEditsAreSetAsideAndACommitIsUndone(t *testing.T) {
	f := newFixture(t, "echo 1 >a")
	w := f.open(testBranch)
	first := f.turn(w, "echo 2 >a").Commit
	second := f.turn(w, "echo 3 >a; touch b").Commit
	f.sh(w.dir, "echo half >a; touch c")
	f.refused(w.Rewind(t.Context(), second, first), ErrUncommitted, "not committed")
	side, err := w.SetAside(t.Context(), Message{Text: "Unfinished"})
	f.check(err)
	f.equal(f.sh(w.dir, "git show "+side+":a "+side+":c; cat a; git status --porcelain"), "half 3")
	again, err := w.SetAside(t.Context(), Message{})
	f.check(err)
	all, err := w.Unfinished(t.Context())
	f.check(err)
	f.equal(again+strings.Join(all, " "), side)

	for range 2 {
		f.check(w.Rewind(t.Context(), second, first))
	}
	f.equal(f.sh(w.dir, "ls; cat a; git rev-parse HEAD"), "a 2 "+first)
	f.turn(w, "touch d")
	f.refused(w.Rewind(t.Context(), second, first), ErrInTheWay, "has moved on")
}

func TestCommitsThatOthersPutOnTheBranchAreKept(t *testing.T) {
	f := newFixture(t, "touch a")
	w := f.open(testBranch)
	f.user("touch outside; git add outside; git commit -qm outside; git update-ref refs/heads/" + testBranch + " main")
	f.equal(f.files(f.turn(w, "touch edit").Commit), "a edit outside")
	commit := f.turn(w, "touch inside gone; git add .; git commit -qm inside; rm gone").Commit
	f.equal(f.files(commit), "a edit inside outside")
	f.equal(f.user("git log --format=%s "+commit), "Change things inside Change things outside first")
}

func TestAConflictWaitsForTheAgent(t *testing.T) {
	f := newFixture(t, `echo old >a; printf 'Heading\n=======\n' >doc.md`)
	w := f.open(testBranch)
	ours := f.turn(w, "echo ours >a").Commit
	theirs := f.user("echo theirs >a; touch new; git add .; git commit -qm theirs; git rev-parse HEAD")
	for range 2 {
		merged, err := w.Merge(t.Context(), theirs, Message{Text: "Merge"})
		if f.check(err); merged.Commit != ours || !strings.Contains(merged.Conflicts, "Merge conflict in a") {
			t.Fatalf("the merge gave %+v", merged)
		}
	}
	for _, attempt := range [][2]string{
		{"true", "a"}, {"mv a b; echo '* -diff' >.gitattributes", "b"},
		{`rm b; printf 'ours\r\n=======\r\n' >a`, "a"}, {"echo '<<< " + ours + "' >a", "a"},
	} {
		f.sh(w.dir, attempt[0])
		_, err := w.Commit(t.Context(), Message{})
		f.refused(err, ErrMarkers, "markers are left in "+attempt[1])
	}
	commit := f.turn(w, "echo both >a; echo more >>doc.md").Commit
	f.equal(f.user("git log -1 --format=%P "+commit+"; git show "+commit+":a "+commit+":new"), ours+" "+theirs+" both")
	merged, err := w.Merge(t.Context(), theirs, Message{})
	f.check(err)
	f.equal(merged.Commit, commit)
}

func TestSeveralWorktreesWorkAtOnce(t *testing.T) {
	f := newFixture(t, "touch a")
	start := f.user("git rev-parse main")
	var all sync.WaitGroup
	for i := range 6 {
		w := f.worktree(fmt.Sprint("agenticmail/", i))
		all.Go(func() {
			_, err := w.Open(t.Context(), start)
			if err == nil {
				err = os.WriteFile(filepath.Join(w.dir, fmt.Sprint(i)), nil, 0o600)
			}
			if err == nil {
				_, err = w.Commit(t.Context(), Message{Text: "Add"})
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	f.equal(f.user("for i in 0 1 2 3 4 5; do git diff --name-only main agenticmail/$i; done"), "0 1 2 3 4 5")
}

// Each step is cut short after its first git command that writes, then after
// its second, and so on, with git's lock files left behind.
func TestEveryStepCanBeRepeatedAfterACrash(t *testing.T) {
	f := newFixture(t, "echo 1 >a; git init -q --bare ../remote.git; git remote add origin ../remote.git")
	start := f.user("git rev-parse main")
	moved := f.user("touch base; git add base; git commit -qm base; git rev-parse main")
	f.program("git", `real=`+need.Program(t, "git")+`
		case $1 in worktree|read-tree|update-index|update-ref|symbolic-ref|push) ;; *) exec $real "$@";; esac
		[ -e "$ROOT/crash" ] && ! grep -qxF "$*" "$ROOT/crash" || exec $real "$@"
		echo "$*" >>"$ROOT/crash"; $real "$@"
		case $GIT_DIR in */worktrees/*) touch "$GIT_DIR/index.lock" "$GIT_DIR/HEAD.lock";; esac
		exit 137`)
	w := f.worktree(testBranch)
	repeat := func(step func() error) {
		t.Helper()
		f.sh(f.root, "touch crash")
		err := step()
		for attempts := 0; err != nil && attempts < 10; attempts++ {
			err = step()
		}
		f.check(err)
		f.sh(f.root, "test -s crash; rm crash")
	}
	var first, second Result
	var merged Merged
	repeat(func() (err error) { _, err = w.Open(t.Context(), start); return })
	f.sh(w.dir, "echo 2 >a")
	repeat(func() (err error) { first, err = w.Commit(t.Context(), Message{Text: "kept"}); return })
	second = f.turn(w, "touch undone")
	repeat(func() error { return w.Rewind(t.Context(), second.Commit, first.Commit) })
	f.sh(w.dir, "touch half")
	repeat(func() (err error) { _, err = w.SetAside(t.Context(), Message{Text: "half"}); return })
	repeat(func() (err error) { merged, err = w.Merge(t.Context(), moved, Message{Text: "merge"}); return })
	repeat(func() error { return w.repo.Push(t.Context(), "", testBranch, merged.Commit) })
	repeat(func() error { return w.repo.Land(t.Context(), "main", merged.Commit) })

	f.equal(f.user("git log --format=%s | sort; ls; cat a; git status --porcelain"), "base first kept merge a base 2")
	f.equal(f.user("git log --format=%s --branches='*unfinished*' ^main; git -C ../remote.git rev-parse "+testBranch), "half "+merged.Commit)
	f.equal(f.turn(w, "true").Commit, merged.Commit)

	f.user("touch .git/refs/heads/" + testBranch + ".lock")
	f.equal(f.files(f.turn(w, "touch last").Commit), "a base last")
}
