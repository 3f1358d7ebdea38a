package work

import (
	"fmt"

	"agenticmail/hosts"
	"agenticmail/internal/store"
)

// Again ends a turn that succeeded, and queues its request for a further one. That gets all
// that the asker has written again, with its tries restored, but not other agents' answers.
func Again(tx *store.Tx, turn store.Turn) {
	tx.EndTurn(turn, store.TurnDone, hosts.Failure{})
	for _, d := range inState(tx.DeliveriesFor(turn.Request), store.Running, store.Done) {
		if !d.Answer {
			d.Tries = store.Tries{}
			move(tx, d, store.Pending, fmt.Sprint("to go on after turn ", turn.ID))
		} else if d.Wake == store.Running {
			move(tx, d, store.Done, fmt.Sprint("handled in turn ", turn.ID))
		}
	}
	apply(tx, turn.Request, requeue, 0)
	Note(tx, turn.Request) // the work has begun, so a wait between its turns is no news
}
