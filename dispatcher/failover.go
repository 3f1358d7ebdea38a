package dispatcher

import (
	"errors"

	"agenticmail/internal/store"
)

var errDisplaced = errors.New("the database has lost this turn, and has given its id to another")

// displaced reports whether the stored turn with this one's id is another. A
// standby that was promoted while it lagged hands out the ids that it never heard of.
func (t *turnRun) displaced(tx *store.Tx) bool {
	stored, ok := tx.Turn(t.turn.ID)
	return ok && t.store.Shared() && !stored.StartedAt.Equal(t.turn.StartedAt)
}
