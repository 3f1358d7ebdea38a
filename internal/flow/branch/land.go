package branch

import (
	"cmp"
	"context"
	"errors"
	"time"

	"agenticmail/internal/store"
	"agenticmail/internal/workspace"
)

// maxLandings bounds the tries at a base that keeps moving, as when several threads are merged at once.
const maxLandings = 20

// land merges the current commit into the base, by way of a clean and verified merge if the base has moved.
func (t *Turn) land(ctx context.Context) (reply, error) {
	b := &t.branch
	if merged, err := t.repo.Contains(ctx, t.base, t.head); err != nil {
		return reply{}, err
	} else if merged && len(b.Files) == 0 {
		return reply{words: text("no branch", t.Request)}, nil
	} else if merged {
		return t.landed(ctx, "already merged")
	}
	if err := t.openWorktree(ctx); err != nil {
		return reply{}, err
	}
	// The verification must see the commit alone, and what it leaves is dropped.
	if err := t.tree.CheckClean(ctx); err != nil {
		return reply{}, err
	}
	b.Request, b.Progress = t.Request.ID, store.Progress{Stage: store.Merging, Start: t.version()}
	if err := errors.Join(t.save(), t.setUp(ctx)); err != nil {
		return reply{}, err
	}
	r, err := t.tryLanding(ctx)
	for try := 1; errors.Is(err, workspace.ErrBaseMoved) && try < maxLandings; try++ {
		if err = t.findBase(ctx); err == nil {
			r, err = t.tryLanding(ctx)
		}
	}
	if ctx.Err() == nil && b.Request != 0 {
		// The branch goes back to the commit that was shown, so that the same reply works later.
		_, undoErr := t.setAside(ctx)
		err = cmp.Or(err, undoErr)
	}
	return r, err
}

// landedBeforeCrash reports whether an earlier turn for the same command has moved the base.
func (t *Turn) landedBeforeCrash(ctx context.Context) (landed bool, err error) {
	if t.branch.Request != t.Request.ID {
		return false, nil
	}
	if t.head, err = t.repo.Tip(ctx, t.branch.Name); err != nil {
		return false, err
	}
	return t.repo.Contains(ctx, t.base, t.head)
}

func (t *Turn) tryLanding(ctx context.Context) (reply, error) {
	b := &t.branch
	if err := t.expectLeftovers(); err != nil { // as the markers of a conflict would be
		return reply{}, err
	}
	merged, err := t.tree.MergeOnto(ctx, t.base, t.message("Merge "+b.Name+" into "+b.Base))
	if err != nil {
		return reply{}, err
	}
	if t.head, t.conflicts = merged.Commit, merged.Conflicts; t.conflicts != "" {
		base, request := t.base, text("resolve", b.Base)
		return reply{
			words: text("merge conflicts", struct{ Base, Account, Conflicts string }{b.Base, b.Account, t.conflicts}),
			then:  func(tx *store.Tx) error { return t.Office.HandOver(tx, t.Request, base, request) },
		}, nil
	}
	if err := inOrder(ctx, t.verify, t.dropLeftovers); err != nil {
		return reply{}, err
	}
	if t.failed() {
		return t.unverified(ctx)
	}
	if err := t.repo.Land(ctx, b.Base, t.head); err != nil {
		return reply{}, err
	}
	return t.landed(context.WithoutCancel(ctx), "merged")
}

// unverified leaves the base's new commits on the branch, where the agent can fix what they broke.
func (t *Turn) unverified(ctx context.Context) (reply, error) {
	b := &t.branch
	if !b.Verified.Refused {
		if err := t.verifyBase(ctx); err != nil {
			return reply{}, err
		}
	}
	start := b.Progress.Start
	s, err := t.summarize(ctx, 0)
	if err != nil {
		return reply{}, err
	}
	s.Cut = false
	*b = advance(*b, start, s.change)
	b.Request, b.Progress = 0, store.Progress{}
	return reply{shows: s, words: text("merge unverified", struct {
		Base, Account string
		Moved         bool
	}{b.Base, b.Account, t.head != start.Commit})}, nil
}

// landed records that the base has the branch, and so also those of its helpers that it holds.
func (t *Turn) landed(ctx context.Context, words string) (reply, error) {
	b := &t.branch
	b.State, b.Version, b.ChangedAt = store.BranchMerged, t.version(), time.Now()
	b.Earlier, b.Request, b.Progress = nil, 0, store.Progress{}
	helpers, err := store.Get(ctx, t.Store, func(tx *store.Tx) []store.Branch { return tx.HelperBranches(*b) })
	var merged []store.Branch
	for _, helper := range helpers {
		if helper.Repo != b.Repo || helper.Base != b.Base {
			continue
		}
		if has, _ := t.repo.Contains(ctx, t.head, helper.Commit); has { // one that is missed stays open until it is removed
			merged = append(merged, helper)
		}
	}
	return reply{done: true, words: text(words, b), then: func(tx *store.Tx) error {
		for _, helper := range merged {
			tx.MarkMerged(helper)
		}
		return nil
	}}, err
}
