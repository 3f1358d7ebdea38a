// Package work changes the state of requests, wakes, turns and decisions, and no
// other package does. Each function is one named transition, in the caller's
// transaction, and the store refuses a change from a state that a row has left.
//
// It sends no mail. Package post calls it when mail arrives, and package
// settle when a turn ends.
package work

import (
	"slices"
	"time"

	"agenticmail/internal/store"
)

// event is something that happens to a request.
type event string

const (
	hold    event = "hold"
	release event = "release"
	merge   event = "merge"
	start   event = "start"
	requeue event = "requeue"
	wait    event = "wait"
	block   event = "block"
	unblock event = "unblock"
	retry   event = "retry"
	// An outcome is the event that closes a request with it.
)

type states = []store.RequestState

var (
	open       = states{store.RequestHeld, store.RequestQueued, store.RequestRunning, store.RequestWaiting, store.RequestBlocked, store.RequestMerged}
	unfinished = states{store.GaveUp, store.TimedOut, store.Stuck, store.Cancelled, store.Dropped}
)

// transitions says what each event does to a request. In any other state the
// event changes nothing, so a request keeps its first outcome, and a turn for a
// late answer leaves it closed.
var transitions = map[event]struct {
	from states
	to   store.RequestState
}{
	hold:    {states{store.RequestQueued}, store.RequestHeld},
	release: {states{store.RequestHeld}, store.RequestQueued},
	merge:   {states{store.RequestQueued, store.RequestRunning}, store.RequestMerged},
	start:   {states{store.RequestHeld, store.RequestQueued, store.RequestWaiting, store.RequestBlocked}, store.RequestRunning},
	requeue: {states{store.RequestRunning}, store.RequestQueued},
	wait:    {states{store.RequestRunning}, store.RequestWaiting},
	block:   {states{store.RequestRunning}, store.RequestBlocked},
	unblock: {states{store.RequestBlocked}, store.RequestWaiting},
	retry:   {unfinished, store.RequestQueued},

	event(store.Answered):  {open, store.Answered},
	event(store.NoReply):   {open, store.NoReply},
	event(store.GaveUp):    {open, store.GaveUp},
	event(store.TimedOut):  {open, store.TimedOut},
	event(store.Stuck):     {open, store.Stuck},
	event(store.Cancelled): {open, store.Cancelled},
	event(store.Dropped):   {open, store.Dropped},
}

// next is the state that an event leaves a request in.
func next(state store.RequestState, e event) store.RequestState {
	if t := transitions[e]; slices.Contains(t.from, state) {
		return t.to
	}
	return state
}

// apply lets an event happen to a request, if there is one. answer is the mail
// that closes it, if any does.
func apply(tx *store.Tx, request int64, e event, answer int64) {
	r, ok := tx.Request(request)
	from := r.State
	if r.State = next(from, e); !ok || r.State == from {
		return
	}
	if r.State == store.RequestQueued && r.MergedInto != 0 {
		r.State = store.RequestMerged // its lead is queued for it
	}
	if r.Answer, r.ClosedAt = answer, tx.Now(); slices.Contains(open, r.State) {
		r.ClosedAt = time.Time{}
	}
	tx.MoveRequest(r, from)
}

// Merge makes a later request of a burst stand for an earlier one.
func Merge(tx *store.Tx, earlier, into int64) {
	apply(tx, earlier, merge, 0)
	tx.Merge(earlier, into)
}

// Close gives a request, and those merged into it, an outcome. If the agent
// itself finished, their mail needs no further turn, even should the current one crash.
func Close(tx *store.Tx, r store.Request, outcome store.Outcome, answer int64) {
	for _, each := range append(tx.Merged(r.ID), r) {
		apply(tx, each.ID, event(outcome), answer)
	}
	for _, d := range mailOf(tx, r) {
		switch {
		case !outcome.Succeeded():
			if d.Wake == store.Pending || d.Wake == store.Held && !d.Answer {
				move(tx, d, store.Skipped, GivenUp)
			}
		case d.Wake == store.Pending, d.Wake == store.Running,
			d.Wake == store.Held && d.Turn != 0: // a budget held it between two turns
			d.Hidden = false
			move(tx, d, store.Done, string(outcome))
			if !d.Seen {
				tx.MarkSeen(d, true)
			}
		}
	}
	endBlocks(tx, r, outcome)
	if outcome.Succeeded() {
		tx.MarkAnswered(r.Lane, r.ID)
	}
}

// mailOf lists the deliveries that close with a request. A merged one has only its own.
func mailOf(tx *store.Tx, r store.Request) []store.Delivery {
	if r.MergedInto == 0 {
		return tx.DeliveriesFor(r.ID)
	}
	return slices.DeleteFunc(tx.DeliveriesOf(r.Mail), func(d store.Delivery) bool { return d.Account != r.Account })
}

// GivenUp is why mail for a request that has ended unfinished starts no turn.
const GivenUp = "its request was given up"

// Detach lets a request's parent go on without its answer, which is still wanted.
func Detach(tx *store.Tx, request int64) { tx.SetReply(request, store.ReplyWanted) }

// CancelBelow ends all the work that a request has asked of others, however
// deep, with its running turns. Nobody is told, since nobody waits for it.
func CancelBelow(tx *store.Tx, request int64) {
	for _, sub := range tx.SubRequests(request) {
		CancelBelow(tx, sub.ID)
		if sub.Outcome() != store.StillOpen {
			continue
		}
		tx.SetReply(sub.ID, store.ReplyUnwanted)
		CancelTurn(tx, sub, "the work that asked for it was cancelled")
		Close(tx, sub, store.Cancelled, 0)
	}
}

// Waiting reports whether a request has to stay open: a person or a sub-request
// has not answered, or its agent has not yet seen an answer.
func Waiting(tx *store.Tx, request int64) bool {
	_, blocked := tx.BlockOn(request)
	return blocked || len(Outstanding(tx, request)) > 0 ||
		slices.ContainsFunc(tx.DeliveriesFor(request), func(d store.Delivery) bool { return d.Answer && d.Wake == store.Pending })
}

// Outstanding lists the sub-requests whose answers a request still waits for.
func Outstanding(tx *store.Tx, request int64) []store.Request {
	return slices.DeleteFunc(tx.SubRequests(request), func(sub store.Request) bool {
		return sub.Reply != store.ReplyAwaited || sub.Outcome() != store.StillOpen
	})
}
