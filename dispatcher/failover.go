package dispatcher

import (
	"errors"

	"agenticmail/internal/store"
)

var errIDReused = errors.New("the database has lost this turn, and has given its id to another")

// checkID fails if the turn's id now names another turn. A standby that was
// promoted while it lagged hands out again the ids that it never heard of.
func (t *turnRun) checkID(tx *store.Tx) error {
	if !t.store.Shared() {
		return nil
	}
	if stored, ok := tx.Turn(t.turn.ID); ok && !stored.StartedAt.Equal(t.turn.StartedAt) {
		return errIDReused
	}
	return nil
}
