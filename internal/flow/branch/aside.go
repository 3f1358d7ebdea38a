package branch

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"agenticmail/internal/config"
	"agenticmail/internal/home"
	"agenticmail/internal/store"
	"agenticmail/internal/workspace"
)

// retryUpkeep is the wait after upkeep has failed, as on a repository that has moved.
const retryUpkeep = 6 * time.Hour

// SetAside moves the work of a turn that has failed for good to a side branch,
// and says where it is. Record stores that. After a full disk the work stays,
// so that a retry goes on from the step that failed.
func (t *Turn) SetAside(ctx context.Context, cause error) string {
	if t.branch.Request != t.Request.ID || t.repo == nil {
		return ""
	}
	if errors.Is(cause, workspace.ErrDiskFull) {
		return t.notSetAside(t.Request, cause)
	}
	var kept string
	err := t.lock(ctx)
	if err == nil {
		kept, err = t.setAside(ctx)
	}
	if err != nil {
		return t.notSetAside(t.Request, err)
	}
	return kept
}

func (t *Turn) notSetAside(r store.Request, err error) string {
	slog.Error("cannot set a turn's edits aside", "lane", t.branch.Lane, "error", err)
	t.branch.RetryAt = time.Now().Add(retryUpkeep)
	if !t.Office.SeesDetails(r) {
		return text("not set aside", "")
	}
	return text("not set aside", t.Home.Worktree(t.branch.Lane))
}

// setAsideAndTell is SetAside for a request whose asker has had its last mail.
func (t *Turn) setAsideAndTell(ctx context.Context, r store.Request) error {
	kept, err := t.setAside(ctx)
	if err != nil {
		return err
	}
	return t.save(t.tell(r, kept))
}

func (t *Turn) tell(r store.Request, words string) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		if words == "" {
			return nil
		}
		return t.Office.Note(tx, r, words)
	}
}

// setAside takes the branch back to where the unreported work began. It says where that work is now, if there was any.
func (t *Turn) setAside(ctx context.Context) (kept string, err error) {
	b := &t.branch
	if b.Progress.Stage.OfImprovement() {
		return "", t.dropAttempt(ctx)
	}
	was := b.Progress.Stage
	if t.head, err = t.tree.Open(ctx, ""); err != nil {
		return "", err // the stage stays, so that a retry goes on with the work
	}
	if b.UsedAt = time.Now(); was != store.Merging {
		b.Progress.Stage = store.SettingAside
	}
	if err := errors.Join(t.save(), t.dropLeftovers(ctx)); err != nil {
		return "", err
	}
	side, err := t.tree.SetAside(ctx, t.message("Keep the edits of a turn that did not finish"))
	if err != nil {
		b.Progress.Stage = was
		return "", err
	}
	if start := b.Progress.Start; t.head != start.Commit {
		if side == "" && was != store.Merging {
			side = b.Name + ".unfinished-" + Short(t.head)
			err = t.repo.Publish(ctx, side, "", t.head)
		}
		if err == nil {
			err = t.tree.Rewind(ctx, t.head, start.Commit)
		}
		if err != nil {
			return "", err
		}
	}
	t.head, b.Verified = b.Progress.Start.Commit, b.Progress.Start.Verified
	all, err := t.tree.Unfinished(ctx)
	if err != nil {
		return "", err
	}
	// A crash may have come between making a side branch and storing its name.
	made := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return name != side && slices.Contains(b.Aside, name) })
	if b.Aside, b.Request, b.Progress = all, 0, (store.Progress{}); len(made) == 0 {
		return "", nil
	}
	return text("set aside", struct {
		store.Branch
		Sides []string
	}{*b, made}), nil
}

// upkeep sets aside the work of a request that has ended, or else removes the idle worktree.
func (t *Turn) upkeep(ctx context.Context) error {
	b := &t.branch
	r, err := t.unreported(ctx)
	if err != nil {
		return err
	}
	if err = t.openRepo(ctx); err == nil && b.Request != 0 {
		err = t.setAsideAndTell(ctx, r)
	} else if err == nil {
		err = t.removeIdle(ctx)
	}
	switch told := !b.RetryAt.IsZero(); {
	case ctx.Err() != nil:
		return nil //nolint:nilerr // the daemon is stopping, and the next one takes this up
	case err == nil:
		return t.save()
	case told || b.Request == 0:
		t.notSetAside(r, err)
		return t.save()
	default:
		return t.save(t.tell(r, t.notSetAside(r, err)))
	}
}

// removeIdle removes the worktree, and the branch too if the base has all of it.
func (t *Turn) removeIdle(ctx context.Context) error {
	b := &t.branch
	if err := removeWorktree(ctx, t.tree, *b); err != nil {
		return err
	}
	b.UsedAt, b.DropUncommitted = time.Time{}, false
	tip, err := t.repo.Branch(ctx, b.Name)
	if err != nil || t.findBase(ctx) != nil || tip == "" && b.State == store.BranchOpen {
		return err
	}
	if tip != "" {
		if merged, err := t.repo.Contains(ctx, t.base, tip); err != nil || !merged {
			return err
		}
	}
	// Stored first: a branch that is said to exist and does not is one that the user has deleted.
	if b.Made = false; b.State == store.BranchOpen && len(b.Files) > 0 {
		b.State = store.BranchMerged
	} else if b.State == store.BranchOpen {
		b.State = ""
	}
	if err := t.save(); err != nil {
		return err
	}
	return t.repo.DeleteBranch(ctx, b.Name)
}

// removeWorktree keeps whatever is uncommitted on a side branch.
func removeWorktree(ctx context.Context, tree workspace.Worktree, b store.Branch) error {
	if !b.DropUncommitted {
		_, err := tree.SetAside(ctx, workspace.Message{Text: "Keep the edits in a worktree that was removed"})
		if err != nil && !errors.Is(err, workspace.ErrBranchGone) {
			return err
		}
	}
	return tree.Remove(ctx)
}

// RemoveWorktrees removes the worktrees of an account that is gone. Its branches stay.
func RemoveWorktrees(ctx context.Context, cfg *config.Config, dir home.Dir, account store.Account, branches []store.Branch) {
	for _, b := range branches {
		repo, err := locate(ctx, Git(cfg, dir), b, account)
		if err == nil {
			err = removeWorktree(ctx, worktreeOf(repo, dir, b), b)
		}
		if err != nil {
			slog.Error("cannot remove a worktree", "folder", dir.Worktree(b.Lane), "error", err)
		}
	}
}
