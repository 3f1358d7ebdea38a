package dispatcher

import (
	"context"
	"log/slog"

	"agenticmail/hosts"
	"agenticmail/internal/settle"
	"agenticmail/internal/store"
)

// runOnBranch runs and settles a turn in a thread's worktree. An improvement
// that has attempts left is queued again, and is not answered yet.
func (t *turnRun) runOnBranch(ctx, life context.Context) {
	r := t.workOnBranch(ctx, life)
	if r.failure != nil || !t.branch.AttemptsLeft() {
		t.settle(life, r)
		return
	}
	t.settling.Store(true)
	for t.transcript.unsaved() > eventsPerWrite && t.saveEvents(life) == nil {
		continue
	}
	t.transcript.flush(func(events []store.Event, used hosts.Usage) bool {
		return t.persist(life, func(tx *store.Tx) error {
			tx.AddEvents(events)
			tx.Spend(t.turn.ID, used)
			settle.Again(tx, t.turn.ID)
			return nil
		})
	})
	slog.Info("turn done", "turn", t.turn.ID, "account", t.account.Name, "attempts", "go on")
}
