package work

import (
	"slices"

	"agenticmail/internal/store"
)

// move takes a delivery from the wake state that it was read in to another.
func move(tx *store.Tx, d store.Delivery, to store.Wake, reason string) {
	from := d.Wake
	d.Wake, d.Reason = to, reason
	tx.MoveDelivery(d, from)
	if from == store.Held {
		withdraw(tx, d, reason)
	}
}

// Open stores a delivery together with the request that it makes of an agent.
// Held mail opens its request too, so that whoever asked goes on waiting for it.
func Open(tx *store.Tx, d *store.Delivery, r *store.Request) {
	r.Lane, r.State = laneFor(tx, r), store.RequestQueued
	if d.Wake == store.Held {
		r.State = store.RequestHeld
	}
	tx.AddRequest(r)
	d.Request, d.Lane = r.ID, r.Lane
	tx.AddDelivery(d)
}

// Deliver stores a delivery that opens no request. An answer waits in the lane
// of the request that it is for. One that is skipped gets no id or uid in d.
func Deliver(tx *store.Tx, d *store.Delivery) {
	d.Lane = d.Account
	if r, ok := tx.Request(d.Request); ok {
		if _, exists := tx.Lane(r.Lane); exists {
			d.Lane = r.Lane
		}
	}
	if d.Wake == store.Skipped {
		tx.AddSkipped(*d)
	} else {
		tx.AddDelivery(d)
	}
}

// Hold takes a queued request's mail out of the queue, and gives what it took.
func Hold(tx *store.Tx, request int64, why string) (held []store.Delivery) {
	apply(tx, request, hold, 0)
	for _, d := range inState(tx.DeliveriesFor(request), store.Pending) {
		d.Hidden = true
		move(tx, d, store.Held, why)
		d.Reason = why
		held = append(held, d)
	}
	return held
}

// Release lets a held delivery through, with the rest of its burst. What the
// sender asked for still holds: mail that was to wake nobody is only shown.
func Release(tx *store.Tx, held store.Delivery, why string) { letThrough(tx, held, true, why) }

func letThrough(tx *store.Tx, held store.Delivery, pastBudgets bool, why string) {
	if !held.Answer {
		apply(tx, held.Request, release, 0)
	}
	account, _ := tx.Account(held.Account)
	for _, d := range Burst(tx, held) {
		d.Hidden, d.Released = false, pastBudgets
		if d.Request == 0 && !d.Answer && account.Kind != store.Bridge {
			move(tx, d, store.Skipped, "released, but it asks for no turn")
		} else {
			move(tx, d, store.Pending, why)
		}
	}
}

// Burst lists the held mail that passes together with a held delivery, itself included.
func Burst(tx *store.Tx, held store.Delivery) []store.Delivery {
	if held.Request == 0 || held.Answer {
		return []store.Delivery{held}
	}
	return slices.DeleteFunc(inState(tx.DeliveriesFor(held.Request), store.Held), func(d store.Delivery) bool { return d.Answer })
}

// Drop refuses a held delivery. Its request is the caller's to close.
func Drop(tx *store.Tx, held store.Delivery, why string) { move(tx, held, store.Skipped, why) }

// Heard records that a session has dealt with a bridge's mail, if that is still pending.
func Heard(tx *store.Tx, delivery int64, how string) {
	if d, ok := tx.Delivery(delivery); ok && d.Wake == store.Pending {
		move(tx, d, store.Done, how)
	}
}

// Take records that a tool call has shown a mail to a turn or, without one, to
// a bridge's session. An answer that they waited for then wakes nobody again,
// though a turn's take holds only if the turn settles.
func Take(tx *store.Tx, delivery, turn int64, bridge string) {
	d, ok := tx.Delivery(delivery)
	if !ok {
		return
	}
	tx.MarkSeen(d, true)
	t, inTurn := tx.Turn(turn)
	switch {
	case d.Wake != store.Pending:
	case !inTurn && d.Account == bridge:
		move(tx, d, store.Done, "returned to a session")
	case d.Answer && t.State == store.TurnRunning && t.Request == d.Request:
		d.Turn = t.ID
		move(tx, d, store.Running, "returned to a turn")
		apply(tx, d.Request, start, 0)
	}
}

// Unfinished lists the mail that a turn was the last to take, and did not deal with.
func Unfinished(tx *store.Tx, turn int64) []store.Delivery {
	return inState(tx.DeliveriesIn(turn), store.Failed, store.Pending)
}

// Retry queues the mail of a turn that did not succeed again, with all its
// attempts restored, and with any answers that have come for it since. It
// reports whether there was any. pastBudgets is as for mail that is released.
func Retry(tx *store.Tx, turn store.Turn, pastBudgets bool, why string) bool {
	mail := Unfinished(tx, turn.ID)
	if len(mail) == 0 {
		return false
	}
	for _, d := range mail {
		d.Tries, d.Released = store.Tries{}, d.Released || pastBudgets
		move(tx, d, store.Pending, why)
		reopen(tx, d.Request, why)
	}
	return true
}

// reopen queues a request that ended unfinished, with those merged into it and the answers that it missed.
func reopen(tx *store.Tx, request int64, why string) {
	for _, d := range inState(tx.DeliveriesFor(request), store.Skipped) {
		if d.Answer && !d.Hidden {
			move(tx, d, store.Pending, why)
		}
	}
	apply(tx, request, retry, 0)
	for _, r := range tx.Merged(request) {
		apply(tx, r.ID, retry, 0)
	}
}

func inState(mail []store.Delivery, wakes ...store.Wake) []store.Delivery {
	return slices.DeleteFunc(mail, func(d store.Delivery) bool { return !slices.Contains(wakes, d.Wake) })
}
