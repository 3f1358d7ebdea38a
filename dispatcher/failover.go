package dispatcher

import (
	"errors"

	"agenticmail/internal/store"
)

var errDisplaced = errors.New("the database has lost this turn, and has given its id to another")

// displacedBy reports whether the stored turn with this one's id is another. A
// standby that was promoted while it lagged hands out the ids that it never heard of.
func (t *turnRun) displacedBy(stored store.Turn) bool {
	return t.store.Shared() && !stored.StartedAt.Equal(t.turn.StartedAt)
}

// ifOwn keeps a write from acting on a turn that has displaced this one.
func (t *turnRun) ifOwn(write func(*store.Tx) error) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		if stored, ok := tx.Turn(t.turn.ID); ok && t.displacedBy(stored) {
			return errDisplaced
		}
		return write(tx)
	}
}
