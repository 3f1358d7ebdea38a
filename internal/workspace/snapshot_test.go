package workspace

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"agenticmail/internal/testkit/need"
	"agenticmail/internal/text/shell"
)

func TestACommitHoldsWhatTheFolderHolds(t *testing.T) {
	f := newFixture(t, "mkdir dir linked; touch gone pipe file dir/a linked/a; echo cache >.gitignore")
	w := f.open(testBranch)
	result := f.turn(w, `rm -r gone pipe file dir linked; mkfifo pipe; mkdir file; touch file/in dir cache ./-n; ln -s file linked
		git init -q nested; git init -q nested/deeper; touch nested/a nested/deeper/b; mkdir -p .agenticmail/1 .claude .GIT; touch .agenticmail/1/mail
		touch .bashrc .claude/settings.json .GIT/x; echo '{}' >.mcp.json`)
	f.equal(f.files(result.Commit), "-n .gitignore .mcp.json dir file/in linked nested/a nested/deeper/b")
	f.equal(fmt.Sprint(result.Skipped), "[.GIT/x: git does not allow this name]")
	f.equal(f.user("git log -1 --format='%an %s' "+testBranch+"; git status --porcelain; git branch --show-current"), "vesper Change things main")
	f.equal(f.turn(w, "true").Commit, result.Commit)

	f.sh(w.dir, "mkdir -p out/deep; touch out/deep/report; echo changed >dir")
	f.check(w.Restore(t.Context()))
	f.equal(f.sh(w.dir, "test -e cache; test ! -e out; cat dir"), "")
}

func TestEveryIgnoreRuleOfTheUsersApplies(t *testing.T) {
	for name, setup := range map[string]string{
		"default file":    `mkdir -p ~/.config/git; echo .env >~/.config/git/ignore`,
		"global setting":  `echo .env >~/ignored; git config --global core.excludesFile '~/ignored'`,
		"relative path":   `printf '.env\n.mine\n' >.mine; git config core.excludesFile .mine`,
		"included config": `echo .env >~/ignored; git config -f ~/work core.excludesFile ~/ignored; git config --global 'includeIf.gitdir:repo/.path' ~/work`,
		"info/exclude":    `echo .env >.git/info/exclude`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, setup)
			f.equal(f.files(f.turn(f.open(testBranch), "echo secret >.env; touch kept").Commit), "kept")
		})
	}
}

func TestIncludedAndSetUpFilesAreSuppliedButNeverCommitted(t *testing.T) {
	f := newFixture(t, `printf '.env\nnode_modules\nother\n' >.gitignore; printf '\357\273\277.env\r\nnode_modules/\r\ndraft\r\n' >.worktreeinclude
		echo secret >.env; mkdir -p node_modules/.bin; echo 'echo ran' >node_modules/tool; chmod +x node_modules/tool; ln -s ../tool node_modules/.bin/tool; touch other`)
	f.user("touch draft")
	w := f.open(testBranch)
	f.equal(f.sh(w.dir, "cat .env; node_modules/.bin/tool; ls"), "secret ran node_modules")
	if f.sh(w.dir, "touch installed"); !w.NeedsSetup() {
		t.Error("a new worktree needs no set-up")
	}
	if f.check(w.FinishSetup(t.Context())); w.NeedsSetup() {
		t.Error("the set-up is wanted twice")
	}
	f.equal(f.files(f.turn(w, "echo '!.env' >.gitignore").Commit), ".gitignore .worktreeinclude")
	f.check(w.Restore(t.Context()))
	f.sh(w.dir, "test -e installed; test -e .env")

	// A link on the branch does not lead the next copy out of the worktree.
	f.turn(w, `rm -r node_modules; mkdir "$ROOT/outside"; ln -s "$ROOT/outside" node_modules`)
	f.check(w.Remove(t.Context()))
	if w = f.open(testBranch); !w.NeedsSetup() {
		t.Error("a worktree that was made again needs no set-up")
	}
	f.equal(f.sh(w.dir, `cat .env; ls "$ROOT/outside"`), "secret")
}

func TestGitCryptEncryptsNewFilesOrTheyAreRefused(t *testing.T) {
	need.Program(t, "git-crypt")
	f := newFixture(t, `git-crypt init; echo '*.key filter=git-crypt diff=git-crypt' >.gitattributes; echo old secret >old.key`)
	w := f.open(testBranch)
	f.equal(f.sh(w.dir, "cat old.key; echo newer secret >old.key; git status --porcelain"), "old secret M old.key")
	commit := f.turn(w, "echo new secret >new.key").Commit
	f.equal(f.user("git cat-file blob "+commit+":new.key | head -c 9 | tail -c 8; echo; git cat-file --filters "+commit+":new.key"), "GITCRYPT new secret")
	change, err := w.repo.Change(t.Context(), "main", commit)
	f.check(err)
	f.equal(change.Stat(), "new.key | binary (added)\nold.key | binary\n2 files changed, +0 -0")

	f.user("mv .git/git-crypt .git/lost")
	f.sh(w.dir, "echo third secret >third.key")
	_, err = w.Commit(t.Context(), Message{})
	f.refused(err, ErrFilter, "git-crypt")
	f.user("git config --remove-section filter.git-crypt")
	_, err = f.worktree(testBranch).Commit(t.Context(), Message{})
	f.refused(err, ErrFilter, "third.key must be encrypted")
	f.equal(f.user("git rev-parse "+testBranch), commit)
}

func TestAWorktreeThatWasCheckedOutWithoutFiltersIsNotEncryptedTwice(t *testing.T) {
	need.Program(t, "git-crypt")
	f := newFixture(t, `git-crypt init; echo '*.key filter=git-crypt' >.gitattributes; echo secret >old.key`)
	f.user(`git -c filter.git-crypt.smudge= -c filter.git-crypt.clean= -c filter.git-crypt.required= worktree add -q --detach ../home/old
		touch -t 202001010000 ../home/old/old.key; touch ../home/old/new`)
	snapshot, err := f.repo().Worktree(filepath.Join(f.root, "home", "old"), "", "").Snapshot(t.Context())
	f.check(err)
	f.equal(f.user("git diff --name-only main "+snapshot.Tree), "new")
}

func TestGitLFSFilesAreWholeInTheWorktreeAndOnTheRemote(t *testing.T) {
	need.Program(t, "git-lfs")
	f := newFixture(t, `git lfs install --skip-repo; git lfs track '*.bin'; echo small >data.bin`)
	remote := t.TempDir()
	f.user("git init -q --bare " + remote + "; git remote add origin " + remote)
	w := f.open(testBranch)
	f.equal(f.sh(w.dir, "cat data.bin"), "small")
	// The user's file of this name is smaller, and the agent names a server of its own.
	commit := f.turn(w, "seq 100000 >data.bin; git config -f .lfsconfig lfs.url file://$ROOT/elsewhere").Commit
	f.equal(f.user("git cat-file blob "+commit+":data.bin | tail -1"), "size 588895")
	f.check(w.repo.Push(t.Context(), "", testBranch, commit))
	f.equal(f.sh(remote, "find lfs/objects -size 588895c | wc -l"), "1")
	f.check(w.repo.Land(t.Context(), "main", commit))
	f.equal(f.user("tail -1 data.bin; git status --porcelain"), "100000")
}

func TestAWorktreeCannotMakeTheDaemonRunItsCode(t *testing.T) {
	f := newFixture(t, `printf '1\n2\n3\n4\n5\n' >text; git init -q sub; touch sub/file; git -C sub add file; git -C sub commit -qm sub
		printf '#!/bin/sh\ntr a-z A-Z\n' >upper; chmod +x upper`)
	f.git.Env[0] = "PATH=.:" + strings.TrimPrefix(f.git.Env[0], "PATH=")
	f.user(`git config filter.relative.clean ./upper; git config filter.top.clean '"$(git rev-parse --show-toplevel)/upper"'; git config filter.path.clean 'tr a-z A-Z'
		for key in merge.x.driver diff.x.textconv diff.external core.fsmonitor gpg.program; do git config $key ./trap; done
		git config commit.gpgSign true; git config core.hooksPath hooks; echo 'text merge=x diff=x' >.git/info/attributes`)
	const traps = `printf '#!/bin/sh\necho "$0 $*" >>"$ROOT/ran"\n' >trap; chmod +x trap; mkdir hooks
		for name in upper tr hooks/post-checkout hooks/reference-transaction hooks/post-index-change; do cp trap $name; done`
	other := f.open("agenticmail/other")
	theirs := f.turn(other, `printf '1\n2\n3\n4\nfive\n' >text; echo "gitdir: $ROOT/repo/.git" >.git`).Commit
	w := f.open(testBranch)
	ours := f.turn(w, `printf 'a filter=relative\nb filter=top\nc filter=path\n' >.gitattributes; for name in a b c; do echo $name >$name; done
		printf 'one\n2\n3\n4\n5\n' >text; rm .git sub/.git; git init -q; git config core.fsmonitor ./trap; git config core.worktree "$ROOT/repo"
		git init -q sub; (cd sub; git add file; git commit -qm sub; echo changed >file; git config filter.z.clean ../trap; echo '* filter=z' >.gitattributes)
		`+traps).Commit
	f.equal(f.user("for name in a b c; do git cat-file blob "+ours+":$name; done"), "A B C")
	merged, err := w.Merge(t.Context(), theirs, Message{Text: "Merge"})
	f.check(err)
	f.equal(merged.Conflicts+f.sh(w.dir, "cat text"), "one 2 3 4 five")
	_, err = w.repo.Change(t.Context(), "main", merged.Commit)
	f.check(err)

	// Nor does a link in a submodule's place lead it to write elsewhere.
	result := f.turn(w, `rm -rf sub; mkdir "$ROOT/outside"; ln -s "$ROOT/outside" sub`)
	f.equal(fmt.Sprint(result.Skipped), "[sub: a submodule cannot be removed or replaced]")
	f.check(w.Restore(t.Context()))
	f.check(w.Remove(t.Context()))
	f.open(testBranch)
	f.equal(f.user(`cat ../ran 2>/dev/null || true; ls -A ../outside; git -c core.fsmonitor= status --porcelain`), "")
}

func TestSubmodulesAreCheckedOutAndTheirEditsReported(t *testing.T) {
	f := newFixture(t, `git init -q ../lib; echo one >../lib/code; git -C ../lib add code; git -C ../lib commit -qm one
		for name in lib unused; do git -c protocol.file.allow=always submodule -q add ../lib vendor/$name; done`)
	f.user("git submodule -q deinit vendor/unused")
	w := f.open(testBranch)
	f.equal(f.sh(w.dir, "cat vendor/lib/code; git status --porcelain"), "one")
	result := f.turn(w, "echo two >vendor/lib/code; touch vendor/unused/new own")
	f.equal(f.user("git diff --name-only main "+result.Commit), "own")
	branch := f.user("git -C vendor/lib for-each-ref --format='%(refname:short)' refs/heads/agenticmail")
	f.equal(fmt.Sprint(result.Skipped), fmt.Sprintf("[vendor/lib: it is a submodule; the edits are on the branch %s in %s/vendor/lib "+
		"vendor/unused: it is a submodule that is not checked out in %[2]s, so the files in it cannot be kept]", branch, w.repo.Dir))
	f.equal(f.user("git -C vendor/lib show "+branch+":code; cat vendor/lib/code "+shell.Quote(w.dir)+"/vendor/lib/code"), "two one one")
	f.check(w.Remove(t.Context()))
	f.equal(f.user("git -C vendor/lib worktree list | wc -l; git worktree list | wc -l"), "1 1")
}

func TestASparsePartialCloneWorksOnItsCone(t *testing.T) {
	for _, filter := range []string{"blob:none", "tree:0"} {
		t.Run(filter, func(t *testing.T) {
			f := newFixture(t, "mkdir app docs; echo 1 >app/a; echo 2 >docs/d; git config uploadpack.allowFilter true")
			f.sh(f.root, `mv repo origin; cd origin; git switch -qc next; echo 3 >app/a; git commit -qam next; git switch -q main; cd ..
				git clone -q --sparse --filter=`+filter+` file://"$(pwd | sed s/%/%25/)/origin" repo; cd repo; git sparse-checkout set app`)
			w := f.worktree(testBranch)
			start := f.user("git rev-parse origin/next")
			_, err := w.Open(t.Context(), start)
			f.check(err)
			f.equal(f.sh(w.dir, "ls; cat app/a"), "app 3")
			commit := f.turn(w, "echo 4 >app/a; mkdir new; touch new/n").Commit
			change, err := w.repo.Change(t.Context(), start, commit)
			f.check(err)
			f.equal(strings.Join(change.Paths(), " "), "app/a new/n")
			f.check(w.repo.Land(t.Context(), "main", commit))
			f.equal(f.user("ls; cat app/a; git rev-list --objects --missing=print main | grep -c '^?'"), "app 4 1")
		})
	}
}

func TestGitDirsHoldAllThatGitReads(t *testing.T) {
	f := newFixture(t, "touch a")
	f.sh(f.root, "mv repo origin; git clone -q --shared origin main; git -C main worktree add -q --detach ../repo")
	f.equal(strings.Join(f.open(testBranch).GitDirs(), " "), filepath.Join(f.root, "main/.git")+" "+filepath.Join(f.root, "origin/.git/objects"))
}
