package branch

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"

	"agenticmail/internal/store"
	"agenticmail/internal/workspace"
)

// source is another agent's work in the same repository, from which a turn starts.
type source struct {
	store.Version
	base string
	// follow is the other agent's lane, if later turns are to follow it too.
	follow string
}

// findSource finds the work of the agent that has asked for this turn or, if a
// person has, of the agent that was in the thread before.
func (t *Turn) findSource(ctx context.Context) error {
	var asker store.Branch
	err := t.Store.Read(ctx, func(tx *store.Tx) error {
		if asker = t.askerBranch(tx); asker.Made {
			return nil
		}
		for _, other := range tx.Changes(store.ChangeSearch{Thread: t.branch.Thread}) {
			followed := !t.branch.Made || other.Lane == t.branch.Source
			if followed && other.Lane != t.branch.Lane && other.Repo == t.branch.Repo && other.State == store.BranchOpen {
				t.source = source{other.Version, other.Base, other.Lane}
				break
			}
		}
		return nil
	})
	if err != nil || !asker.Made {
		return err
	}
	t.source = source{Version: asker.Version, base: asker.Base}
	if err = t.useWorktreeOf(ctx, asker, func(workspace.Worktree) error { return nil }); err == nil || errors.Is(err, workspace.ErrMarkers) {
		t.source.Commit, err = t.repo.Branch(ctx, asker.Name)
	}
	return err
}

// askerBranch gives the branch of the agent that made the turn's request, if it is in the same repository.
func (t *Turn) askerBranch(tx *store.Tx) store.Branch {
	parent, _ := tx.Request(t.Request.Parent)
	if b, ok := tx.Branch(parent.Lane); ok && b.Lane != t.branch.Lane && b.Repo == t.branch.Repo {
		return b
	}
	return store.Branch{}
}

// useWorktreeOf commits the edits of another lane's model, and lets fn use its
// worktree. It does nothing unless the model is still at work there.
func (t *Turn) useWorktreeOf(ctx context.Context, other store.Branch, fn func(workspace.Worktree) error) error {
	editing := func(tx *store.Tx) bool {
		other, _ = tx.Branch(other.Lane)
		return other.Request != 0 && other.Progress.Stage == store.Editing && !other.DropUncommitted
	}
	guard := guardOf(t.Home, other.Lane)
	if err := acquire(ctx, guard); err != nil {
		return err
	}
	defer guard.Close()
	if yes, err := store.Get(ctx, t.Store, editing); err != nil || !yes {
		return err
	}
	// The model's processes hold the lane's own lock.
	tree := t.repo.Worktree(t.Home.Worktree(other.Lane), other.Name, t.Home.LaneLock(other.Lane)+"+visit")
	if !tree.Exists() {
		return nil
	}
	m := workspace.Message{Author: other.Account, Email: t.Office.Address(other.Account), Text: "Work so far, as shown to " + t.Account.Name}
	if _, err := tree.Commit(ctx, m); err != nil {
		return err
	}
	return fn(tree)
}

// handBack merges the turn's work into the worktree of an asker that waits in a
// tool call, so that the files are there when the call returns. Any other asker
// merges it itself, as this one does should this fail.
func (t *Turn) handBack(ctx context.Context) {
	var asker store.Branch
	var waits bool
	err := t.Store.View(ctx, func(tx *store.Tx) {
		asker = t.askerBranch(tx)
		turn, _ := tx.BusyTurn(asker.Lane)
		waits = slices.Contains(strings.Fields(turn.WaitingOn), t.branch.Lane)
	})
	if err == nil && waits {
		t.Close()
		err = t.useWorktreeOf(ctx, asker, func(tree workspace.Worktree) error {
			_, err := tree.Merge(ctx, t.head, t.message("Merge the work of "+t.Account.Name))
			return err
		})
	}
	if err != nil {
		slog.Warn("cannot hand work back during a call", "turn", t.Turn.ID, "error", err)
	}
}

// incoming is a commit that a request's work has to include.
type incoming struct{ commit, why string }

// mergeIncoming merges the work that helpers have answered with, and any commit
// that the request names. It stops at the first conflict.
func (t *Turn) mergeIncoming(ctx context.Context) error {
	all, err := store.Get(ctx, t.Store, func(tx *store.Tx) (all []incoming) {
		for _, r := range append(tx.Merged(t.Request.ID), t.Request) {
			if r.Commit != "" {
				all = append(all, incoming{r.Commit, "Merge " + t.branch.Base})
			}
		}
		for _, sub := range tx.SubRequests(t.Request.ID) {
			report, _ := tx.Report(sub.Answer)
			if helper, ok := tx.Branch(report.Lane); ok && helper.Lane != t.branch.Lane && helper.Repo == t.branch.Repo {
				all = append(all, incoming{report.Commit, "Merge the work of " + sub.Account})
			}
		}
		return all
	})
	for _, in := range all {
		if err == nil && t.conflicts == "" {
			err = t.merge(ctx, in.commit, in.why)
		}
	}
	return err
}
