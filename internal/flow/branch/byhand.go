package branch

import (
	"context"

	"agenticmail/internal/store"
)

// Enter makes the worktree ready for a person, and leaves any unfinished work in it as it is.
func (t *Turn) Enter(ctx context.Context) (Briefing, error) {
	defer t.Close()
	if err := inOrder(ctx, t.load, t.openRepo, t.findBase, t.lock, t.openWorktree, t.setUp); err != nil {
		return Briefing{}, err
	}
	return Briefing{GitDirs: t.tree.GitDirs()}, t.save()
}

// Leave commits what the person has changed, which the next answer then shows. If
// the agent is in the middle of an edit, its own commit takes the changes instead.
func (t *Turn) Leave(ctx context.Context) error {
	if b := t.branch; b.Request != 0 && b.Progress.Stage != store.Awaiting && b.Progress.Stage != store.BetweenAttempts {
		return nil
	}
	if err := t.lock(ctx); err != nil {
		return err
	}
	_, err := t.tree.Commit(ctx, t.message("Keep the changes made at a terminal"))
	return err
}
