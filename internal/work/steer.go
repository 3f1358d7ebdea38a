package work

import (
	"fmt"

	"agenticmail/internal/store"
)

// Join gives a running turn a pending mail that has entered its session's
// history, and gives the request that the turn now works on: the newest, into
// which the other is merged. It reports false if the turn or the mail's request has ended.
func Join(tx *store.Tx, turn, delivery int64) (lead store.Request, ok bool) {
	t, running := tx.RunningTurn(turn)
	d, _ := tx.Delivery(delivery)
	joining, _ := tx.Request(d.Request)
	if !running || d.Wake != store.Pending || joining.State != store.RequestQueued {
		return store.Request{}, false
	}
	d.Turn = turn
	move(tx, d, store.Running, fmt.Sprint("joined turn ", turn))
	tx.MarkSeen(d, true)
	overtake(tx, t.Request)

	// The turn may have answered through a tool while the mail was on its way.
	switch current, _ := tx.Request(t.Request); {
	case current.State != store.RequestRunning:
	case current.ID > joining.ID:
		Merge(tx, joining.ID, current.ID)
		return current, true
	default:
		Merge(tx, current.ID, joining.ID)
	}
	apply(tx, joining.ID, start, 0)
	tx.SetTurnRequest(turn, joining.ID)
	return tx.Request(joining.ID)
}

// PassOn makes a queued command a request for its agent, in the lane where that belongs.
func PassOn(tx *store.Tx, r store.Request) {
	tx.ClearCommand(r.ID)
	r.Command = ""
	tx.DirectRequest(r, laneFor(tx, &r), "")
}
