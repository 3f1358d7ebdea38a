package settle

import (
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

// Again settles a turn that has done one step of its request, and sends nothing. The next step waits for a turn like any mail.
func Again(tx *store.Tx, id int64) {
	if turn, ok := running(tx, id); ok {
		work.Again(tx, turn)
		hostWorks(tx, turn)
	}
}
