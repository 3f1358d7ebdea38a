package work

import (
	"fmt"
	"strings"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/store"
)

// Start begins a turn on some pending mail, and gives it its lane under a lease.
func Start(tx *store.Tx, turn *store.Turn, mail []store.Item, lease time.Duration) {
	apply(tx, turn.Request, start, 0)
	tx.StartTurn(turn, lease, mail...)
}

// InHand lists the mail that a turn has yet to deal with.
func InHand(tx *store.Tx, turn int64) []store.Delivery {
	return inState(tx.DeliveriesIn(turn), store.Running)
}

// Finish ends a turn that succeeded. If its request is still open, that now waits for
// a person or for other agents.
func Finish(tx *store.Tx, turn store.Turn) {
	tx.EndTurn(turn, store.TurnDone, hosts.Failure{})
	for _, d := range InHand(tx, turn.ID) {
		move(tx, d, store.Done, fmt.Sprint("handled in turn ", turn.ID))
	}
	if _, blocked := tx.BlockOn(turn.Request); blocked {
		apply(tx, turn.Request, block, 0)
	} else {
		apply(tx, turn.Request, wait, 0)
	}
}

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
	tx.MarkNoted(turn.Request) // the work has begun, so a wait between its turns is no news
}

// Requeue ends a turn whose mail is to run again. mail is all that the turn has
// in hand, with its Tries brought up to date.
func Requeue(tx *store.Tx, turn store.Turn, state store.TurnState, f hosts.Failure, mail []store.Delivery) {
	tx.EndTurn(turn, state, f)
	for _, d := range mail {
		move(tx, d, store.Pending, fmt.Sprintf("to run again after turn %d: %.300s", turn.ID, f.Message))
	}
	tx.DeleteDraftBlock(turn.Request)
	apply(tx, turn.Request, requeue, 0)
}

// FailAlone takes a merged request out of its burst, and fails its mail. The
// request is the caller's to close.
func FailAlone(tx *store.Tx, r store.Request, d store.Delivery, f hosts.Failure) {
	tx.Unmerge(r)
	move(tx, d, store.Failed, fmt.Sprintf("%.300s", f.Message))
}

// Fail ends a turn whose mail is not to run again. Its request is the caller's to close.
func Fail(tx *store.Tx, turn store.Turn, state store.TurnState, f hosts.Failure) {
	tx.EndTurn(turn, state, f)
	account, _ := tx.Account(turn.Account)
	for _, d := range InHand(tx, turn.ID) {
		move(tx, d, store.Failed, fmt.Sprintf("%.300s", strings.TrimSpace(f.Message+"\n\n"+f.Fix)))
		if account.Kind == store.Bridge {
			tx.MarkSeen(d, false) // so that the person's next session hears of it
		}
	}
}

// CancelTurn fails the turn that is running for a request, and gives its id, or
// 0 if there is none. The node that runs it sees the change and stops its processes.
func CancelTurn(tx *store.Tx, r store.Request, why string) int64 {
	turn, busy := tx.BusyTurn(r.Lane)
	if !busy || turn.State != store.TurnRunning || turn.Request != r.ID {
		return 0
	}
	Fail(tx, turn, store.TurnCancelled, hosts.Failure{Message: why})
	return turn.ID
}

// Free ends a turn's hold on its lane, once its processes have gone.
func Free(tx *store.Tx, turn store.Turn) { tx.EndLease(turn) }
