// Package branch does a turn's git work for an agent with a repository, where
// each thread has a lane, a worktree and a branch:
//
//	Open      the worktree, the set-up command, the work of other agents
//	Work      the model, a commit, the verification, and back to the model if that fails
//	Report    the daemon's summary, to go around the agent's words
//	Record    all of it, in the write that sends the answer
//
// Serve is a turn without a model: a command such as /merge, or upkeep.
// For an improvement, Work is one attempt, and only the last is reported.
//
// # Crashes
//
// Only the turn that holds a lane changes its branch. It stores its Progress
// before each step that cannot be repeated, and every git step can be. So the
// next turn goes on from there, and an answer that the model has given is not
// asked for again. Progress that no turn will finish is moved to a side branch.
package branch

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"text/template"
	"time"

	"github.com/gofrs/flock"

	"agenticmail/hosts"
	"agenticmail/internal/config"
	"agenticmail/internal/home"
	"agenticmail/internal/post"
	"agenticmail/internal/sandbox"
	"agenticmail/internal/store"
	"agenticmail/internal/text/markdown"
	"agenticmail/internal/text/templates"
	"agenticmail/internal/workspace"
)

//go:embed texts.tmpl
var textsSource string

var text = templates.From(textsSource, template.FuncMap{"short": Short, "fence": markdown.Fence, "code": markdown.Code, "join": strings.Join})

// Short is a commit's id as mail shows it.
func Short(commit string) string { return fmt.Sprintf("%.10s", commit) }

// Git gives the daemon's access to the user's repositories.
func Git(cfg *config.Config, dir home.Dir) workspace.Git {
	return workspace.Git{Env: cfg.PublicEnv(), Locks: dir.GitLocks()}
}

// Options are what a turn works with.
type Options struct {
	Store   *store.Store
	Config  *config.Config
	Office  *post.Office
	Home    home.Dir
	Sandbox sandbox.Machine

	Account store.Account
	Turn    store.Turn
	Request store.Request
	Mail    []store.Item
	// Grant holds for the set-up and verify commands too.
	Grant sandbox.Grant

	// Persist writes, and outlasts a store that is away.
	Persist func(func(*store.Tx) error) bool
	// Leash ties the next process to the turn's lease.
	Leash func() hosts.Leash
	// Log adds to the turn's transcript.
	Log func(hosts.Event)
}

// Turn is one turn's work on a branch.
type Turn struct {
	Options
	branch store.Branch
	repo   *workspace.Repo
	tree   workspace.Worktree
	// base is the base branch's commit, and head the branch's own.
	base, head string
	// source is zero unless Open has found other work to start from.
	source source
	// guard is held except while the model runs. Only then may a helper's turn use the worktree.
	guard *flock.Flock

	// conflicts is git's account of a merge that the agent has to finish.
	conflicts string
	skipped   []workspace.Skipped
	// refused lists the settings files that the sandbox has kept the agent from changing.
	refused []string
	// reported is the branch as it will be once the answer is sent.
	reported *store.Branch
	// improvement is the one that began the branch, if any did, and improving is set if the turn is an attempt of it.
	improvement store.Improvement
	improving   bool
}

// New prepares a turn. Close it when its processes have gone.
func New(opts Options) *Turn {
	return &Turn{Options: opts, guard: guardOf(opts.Home, opts.Turn.Lane)}
}

func guardOf(dir home.Dir, lane string) *flock.Flock { return flock.New(dir.LaneLock(lane) + "+guard") }

func acquire(ctx context.Context, lock *flock.Flock) error {
	if err := os.MkdirAll(filepath.Dir(lock.Path()), 0o700); err != nil {
		return err
	}
	_, err := lock.TryLockContext(ctx, 10*time.Millisecond)
	return err
}

// lock takes the worktree for the daemon.
func (t *Turn) lock(ctx context.Context) error { return acquire(ctx, t.guard) }

// Close lets go of the worktree.
func (t *Turn) Close() { t.guard.Close() }

// inOrder runs some steps, up to the first that fails.
func inOrder(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// load reads the branch of the turn's thread.
func (t *Turn) load(ctx context.Context) error {
	return t.Store.View(ctx, func(tx *store.Tx) {
		t.branch, _ = tx.Branch(store.ThreadLane(t.Account.Name, t.Turn.Thread))
		var found bool
		if t.improvement, found = tx.Improvement(t.branch.Lane); found {
			first, _ := tx.Request(t.improvement.Request)
			t.improving = first.Lead() == t.Request.ID
		}
	})
}

// errLaneLost ends the work of a turn whose lease has been taken away.
var errLaneLost = &hosts.Failure{Kind: hosts.Interrupted, Message: "the turn could not record its work on the branch"}

// holdsLane reports whether the turn may change its branch.
func (t *Turn) holdsLane(tx *store.Tx) bool {
	holder, _ := tx.BusyTurn(t.branch.Lane)
	return holder.ID == t.Turn.ID
}

// save stores the branch, in one write with any mail about it.
func (t *Turn) save(mail ...func(*store.Tx) error) error {
	saved := t.Persist(func(tx *store.Tx) error {
		if !t.holdsLane(tx) {
			return errLaneLost
		}
		tx.SaveBranch(&t.branch)
		for _, send := range mail {
			if err := send(tx); err != nil {
				return err
			}
		}
		return nil
	})
	if !saved {
		return errLaneLost
	}
	return nil
}

// Compare gives a branch's change as it was last reported.
func Compare(ctx context.Context, git workspace.Git, b store.Branch, account store.Account) (workspace.Change, error) {
	repo, err := locate(ctx, git, b, account)
	if err != nil {
		return workspace.Change{}, err
	}
	_, base, err := repo.Base(ctx, b.Base)
	if err != nil {
		return workspace.Change{}, err
	}
	return repo.Change(ctx, base, b.Commit)
}

// locate opens a branch's repository or, if that has moved, the one that its account names now.
func locate(ctx context.Context, git workspace.Git, b store.Branch, account store.Account) (*workspace.Repo, error) {
	repo, err := git.Open(ctx, b.Repo)
	if now := account.Persona.Repo; errors.Is(err, workspace.ErrMoved) && now != "" && now != b.Repo {
		return git.Open(ctx, now)
	}
	return repo, err
}

// openRepo finds the repository, and touches no worktree.
func (t *Turn) openRepo(ctx context.Context) (err error) {
	b, p := &t.branch, t.Account.Persona
	if !b.Made && p.Repo != "" {
		b.Repo, b.Base = p.Repo, p.Base
	}
	if t.repo, err = locate(ctx, Git(t.Config, t.Home), *b, t.Account); err != nil {
		return err
	}
	b.Repo, t.tree = t.repo.Dir, worktreeOf(t.repo, t.Home, *b)
	return nil
}

func worktreeOf(repo *workspace.Repo, dir home.Dir, b store.Branch) workspace.Worktree {
	return repo.Worktree(dir.Worktree(b.Lane), b.Name, dir.LaneLock(b.Lane))
}

// findBase reads the base's commit. The account's base stands in for one that is gone.
func (t *Turn) findBase(ctx context.Context) error {
	name, commit, err := t.repo.Base(ctx, t.branch.Base)
	if other := t.Account.Persona.Base; err != nil && other != "" && other != t.branch.Base {
		name, commit, err = t.repo.Base(ctx, other)
	}
	if err == nil {
		t.branch.Base, t.base = name, commit
	}
	return err
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// nameFor names a thread's branch. The subject is the sender's text, of which only plain words are kept.
func nameFor(account string, thread int64, subject string) string {
	words := func(s string) string { return strings.Trim(notInName.ReplaceAllString(strings.ToLower(s), "-"), "-") }
	title := words(subject)
	if most := 32; len(title) > most {
		title = title[:max(0, strings.LastIndexByte(title[:most+1], '-'))]
	}
	return "agenticmail/" + words(fmt.Sprint(account, " ", thread, " ", title))
}

// message is a commit's, in the agent's name.
func (t *Turn) message(words string) workspace.Message {
	return workspace.Message{Author: t.Account.Name, Email: t.Office.Address(t.Account.Name), Text: words}
}

// Failure words an error of this package for the sender. Trying again at once would not help.
func Failure(ctx context.Context, err error) *hosts.Failure {
	if failure, ok := errors.AsType[*hosts.Failure](cmp.Or(context.Cause(ctx), err)); ok {
		return failure
	}
	if ctx.Err() != nil || errors.Is(err, store.ErrUnavailable) {
		return &hosts.Failure{Kind: hosts.Interrupted, Message: err.Error()}
	}
	return &hosts.Failure{Kind: hosts.Rejected, Message: err.Error()}
}
