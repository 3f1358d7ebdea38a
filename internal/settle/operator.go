package settle

import (
	"fmt"

	"agenticmail/hosts"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

const cancelledByOperator = "cancelled by the operator"

// Cancel ends a request for good, whether it runs or waits, with all that it
// has asked of others, and tells its asker.
func Cancel(tx *store.Tx, o *post.Office, r store.Request) error {
	turn, _ := tx.Turn(work.CancelTurn(tx, r, cancelledByOperator))
	switch {
	case turn.Answered:
		work.CancelBelow(tx, r.ID)
		return nil
	case turn.ID == 0 && r.Outcome() != store.StillOpen:
		return fmt.Errorf("request %d is already closed (%s), so there is nothing to cancel", r.ID, r.State)
	}
	return o.Abandon(tx, r, store.Cancelled, post.Cause{Turn: turn.ID})
}

// CancelTurn is Cancel for a turn's request. A running turn need not have one.
func CancelTurn(tx *store.Tx, o *post.Office, turn store.Turn) error {
	r, asked := tx.Request(turn.Request)
	switch {
	case asked && turn.State == store.TurnRunning:
		return Cancel(tx, o, r)
	case asked && r.Outcome() == store.StillOpen:
		lead, _ := tx.Request(r.Lead())
		return Cancel(tx, o, lead)
	case turn.State == store.TurnRunning:
		work.Fail(tx, turn, store.TurnCancelled, hosts.Failure{Message: cancelledByOperator})
		return nil
	default:
		return fmt.Errorf("turn %d is %s, and only a running turn, or one whose request is still open, can be cancelled", turn.ID, turn.State)
	}
}

// Stop interrupts an account's running turns. Their mail waits.
func Stop(tx *store.Tx, o *post.Office, account, why string) error {
	return interrupt(tx, o, why, func(turn store.Turn) bool { return turn.Account == account })
}

// Revoke ends a grant. A sandbox cannot be narrowed while it runs, so a turn that
// may have the grant is interrupted, and its mail runs again.
func Revoke(tx *store.Tx, o *post.Office, grant store.Block) error {
	work.Revoke(tx, grant)
	return interrupt(tx, o, "this access was revoked: "+grant.Access.String(), func(turn store.Turn) bool {
		return turn.Account == grant.Account && turn.Thread == grant.Thread && turn.HasModel() && !turn.ByHand
	})
}

func interrupt(tx *store.Tx, o *post.Office, why string, which func(store.Turn) bool) error {
	for _, turn := range tx.BusyTurns() {
		if !which(turn) {
			continue
		}
		if err := Failure(tx, o, turn.ID, hosts.Failure{Kind: Stopped, Message: why}); err != nil {
			return err
		}
	}
	return nil
}

// Retry runs the mail of a turn that did not succeed again, at once.
func Retry(tx *store.Tx, o *post.Office, turn store.Turn) error {
	if err := o.Retry(tx, turn, post.ByOperator); err != nil {
		return err
	}
	ResumeHosts(tx, func(w store.HostWait) bool { return w.Covers(turn.Host, turn.Model) })
	return nil
}
