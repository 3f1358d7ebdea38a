package branch

import (
	"context"
	"log/slog"

	"agenticmail/internal/store"
)

// Join makes a reply that has joined the running model part of the turn's work.
// lead is the request that the turn now answers.
func (t *Turn) Join(lead store.Request, delivery int64) {
	t.Request, t.branch.Request = lead, lead.ID
	t.branch.Progress.Mail = append(t.branch.Progress.Mail, delivery)
}

// Keep commits the edits of a turn that a limit has stopped, so that the next
// goes on from them, verifies them and reports them. Record stores that. Edits
// that cannot be committed are left for upkeep to set aside.
func (t *Turn) Keep(ctx context.Context) {
	if t.improving {
		return // an attempt without a score is not kept, and upkeep resets it
	}
	t.branch.Progress.Words = "Keep the work of a turn that reached a limit"
	if err := inOrder(ctx, t.lock, t.commit); err != nil {
		slog.Error("cannot commit the edits of a turn that was stopped", "lane", t.branch.Lane, "error", err)
	} else if t.conflicts == "" {
		t.branch.Request, t.branch.Progress = 0, store.Progress{}
	}
}
