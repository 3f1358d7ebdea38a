package settle

import (
	"slices"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

// Why gives what keeps a queued request from its turn. full is set if no further turn may start.
func (q *Queue) Why(r store.Request, full bool) Obstacle {
	account, ok := q.Tx.Account(r.Account)
	if !ok {
		return Obstacle{}
	}
	o := q.FindFor(account, r)
	if o.Kind == agentBusy && o.Wait.Failure != "" { // the turn is only a try of the host
		o.Kind = hostWaits
	}
	if o.Kind == agentBusy && q.Busy[r.Lane].Request == r.ID { // its own turn has failed, and is just leaving
		o.Kind = ""
	}
	if o.Kind != "" || r.Command != "" {
		return o
	}
	for _, item := range q.Tx.PendingItems(r.ID) {
		if last, tried := q.Tx.Turn(item.Turn); tried && item.NotBefore.After(q.Tx.Now()) {
			if o.Kind = backingOff; last.Failure == string(hosts.SessionBusy) {
				o.Kind = sessionOpen
			}
			return o
		}
	}
	if full {
		o.Kind = slotsFull
	}
	return o
}

// NoteWait tells a request's asker why it waits, unless they have had a note.
func NoteWait(tx *store.Tx, o *post.Office, request int64, why Obstacle) error {
	r, ok := tx.Request(request)
	if !ok || r.State != store.RequestQueued {
		return nil
	}
	if noted, _ := tx.Notes(r); noted {
		tx.MarkNoted(r.ID)
		return nil
	}
	return sendNote(tx, o, r, why)
}

// noteHostWait tells a failed turn's asker of its host's wait, when an outage
// has failed it twice. An asker who has had another note hears only of a long wait.
func noteHostWait(tx *store.Tx, o *post.Office, turn store.Turn, w store.HostWait, lasted time.Duration) error {
	r, ok := tx.Request(turn.Request)
	if !ok || r.State != store.RequestQueued || r.Counted || !r.Owed() {
		return nil
	}
	repeated := w.Failure == hosts.Outage &&
		slices.ContainsFunc(tx.DeliveriesIn(turn.ID), func(d store.Delivery) bool { return d.OutageSince.Before(tx.Now()) })
	if noted, hostNoted := tx.Notes(r); hostNoted || lasted < longWait && (noted || !repeated) {
		return nil
	}
	account, _ := tx.Account(r.Account)
	return sendNote(tx, o, r, Obstacle{Kind: hostWaits, Account: account, Wait: showWait(w, tx.Now())})
}

func sendNote(tx *store.Tx, o *post.Office, r store.Request, why Obstacle) error {
	if why.Kind == hostWaits {
		tx.MarkHostNoted(r.ID)
	}
	return o.NoteWait(tx, r, why.Reason(), why.Advice())
}
