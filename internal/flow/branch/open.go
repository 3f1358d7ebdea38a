package branch

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"agenticmail/internal/store"
	"agenticmail/internal/workspace"
)

// Briefing is what the agent and its sandbox need to know of the branch.
type Briefing struct {
	// GitDirs are the folders outside the worktree that git reads.
	GitDirs []string
	// Instructions are the same in every turn, and Prompt says how the branch stands.
	Instructions, Prompt string
	// Unmailed is set if the final message goes into a ledger, and to nobody.
	Unmailed bool
}

// Open makes the worktree ready for the model.
func (t *Turn) Open(ctx context.Context) (Briefing, error) {
	// The source is found before our own lock is taken, or two agents that ask each other could wait for ever.
	if err := inOrder(ctx, t.load, t.openRepo, t.findBase, t.findSource, t.lock, t.clearOtherWork, t.openWorktree, t.setUp, t.begin); err != nil {
		return Briefing{}, err
	}
	state := struct {
		store.Branch
		Head, Conflicts, Verify string
		AfterAttempts           bool
	}{t.branch, t.head, t.conflicts, t.Account.Persona.Verify, t.improvement.Made() > 0}
	briefing := Briefing{GitDirs: t.tree.GitDirs(), Instructions: text("instructions", state), Prompt: text("prompt", state)}
	if t.improving {
		briefing.Prompt, briefing.Unmailed = t.attemptPrompt(), true
	}
	return briefing, nil
}

// clearOtherWork sets aside the edits of another request, which would otherwise be committed as this one's.
func (t *Turn) clearOtherWork(ctx context.Context) error {
	b := &t.branch
	if b.Request == 0 {
		return nil
	}
	other, err := t.unreported(ctx)
	switch {
	case err != nil:
		return err
	case b.Progress.Stage.OfImprovement() && !t.improving: // even a reply that had joined the attempts, and has outlived them
	case other.Lead() == t.Request.ID && b.Progress.Stage != store.SettingAside:
		return nil
	case b.Progress.Stage == store.Awaiting && other.Outcome() == store.StillOpen:
		b.Request = 0 // it is committed, and this turn's answer shows it
		return nil
	}
	return t.setAsideAndTell(ctx, other)
}

// unreported gives the request whose work is on the branch.
func (t *Turn) unreported(ctx context.Context) (store.Request, error) {
	return store.Get(ctx, t.Store, func(tx *store.Tx) store.Request {
		r, _ := tx.Request(t.branch.Request)
		return r
	})
}

// openWorktree makes the branch and the worktree, where they are missing.
func (t *Turn) openWorktree(ctx context.Context) (err error) {
	b, start := &t.branch, ""
	if !b.Made {
		if start = t.source.Commit; start == "" {
			start = t.base
		} else {
			b.Base, b.Source = t.source.base, t.source.follow
		}
		if err := t.chooseName(ctx); err != nil {
			return err
		}
	}
	if t.head, err = t.tree.Open(ctx, start); err != nil {
		return err
	}
	if b.UsedAt, b.RetryAt = time.Now(), (time.Time{}); !b.Made {
		b.Made, b.Version = true, store.Version{Commit: t.head}
		return t.findBase(ctx)
	}
	return t.dropLeftovers(ctx)
}

// chooseName stores the name of a new branch, so that after a crash it is not taken for someone else's.
func (t *Turn) chooseName(ctx context.Context) error {
	b := &t.branch
	if b.Name != "" {
		return nil
	}
	subject, err := t.subject(ctx)
	if err != nil {
		return err
	}
	name := nameFor(b.Account, b.Thread, subject)
	if err = t.repo.CheckFree(ctx, name); errors.Is(err, workspace.ErrInTheWay) {
		name += "-" + strings.ToLower(rand.Text()[:4])
		err = t.repo.CheckFree(ctx, name)
	}
	if err != nil {
		return err
	}
	b.Name, b.UsedAt = name, time.Now()
	t.tree = worktreeOf(t.repo, t.Home, *b)
	return t.save()
}

func (t *Turn) subject(ctx context.Context) (string, error) {
	return store.Get(ctx, t.Store, func(tx *store.Tx) string {
		thread, _ := tx.Thread(t.branch.Thread)
		return thread.Subject
	})
}

// begin brings the branch up to date, and stores that the request's work has begun.
func (t *Turn) begin(ctx context.Context) error {
	if t.improving {
		return t.beginAttempt(ctx)
	}
	b := &t.branch
	if b.Request == 0 {
		if err := t.catchUp(ctx); err != nil {
			return err
		}
		b.Progress = store.Progress{Start: t.version()}
	}
	if p, mail := b.Progress, t.mailIDs(); !slices.Equal(p.Mail, mail) || p.Stage == store.Awaiting {
		b.Progress = store.Progress{Stage: store.Editing, Start: p.Start, Mail: mail}
	}
	b.Request = t.Request.ID
	if err := t.save(); err != nil || b.Progress.Stage != store.Editing {
		return err
	}
	// After an interrupted turn the worktree is not clean. The merges then follow its commit.
	if err := t.mergeIncoming(ctx); !errors.Is(err, workspace.ErrUncommitted) {
		return err
	}
	return nil
}

func (t *Turn) mailIDs() (ids []int64) {
	for _, item := range t.Mail {
		ids = append(ids, item.ID)
	}
	return ids
}

// catchUp merges what a turn starts from and is no part of its own change: the
// work that it is asked about or, once all its work has been merged, the base.
func (t *Turn) catchUp(ctx context.Context) error {
	b, commit := &t.branch, t.source.Commit
	if commit == "" && b.State == store.BranchMerged {
		commit = t.base
	}
	if commit == "" {
		return nil
	}
	reported := t.head == b.Commit
	if err := t.merge(ctx, commit, "Merge the work as it stands"); err != nil && !errors.Is(err, workspace.ErrUncommitted) {
		return err
	}
	if reported {
		b.Commit = t.head
	}
	if t.source.Verified.Commit == t.head {
		b.Verified = t.source.Verified
	}
	return nil
}

// merge brings a commit into the branch. Conflicts are left in the worktree, for the agent.
func (t *Turn) merge(ctx context.Context, commit, why string) error {
	if commit == t.head {
		return nil
	}
	merged, err := t.tree.Merge(ctx, commit, t.message(why))
	if err == nil {
		t.head, t.conflicts = merged.Commit, merged.Conflicts
	}
	return err
}
