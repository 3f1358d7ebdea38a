package mailbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/emersion/go-imap/v2"

	"agenticmail/internal/store"
)

const (
	// landmarks is how many of a folder's newest mails are remembered when its
	// numbering is new. The owner may delete some of them.
	landmarks = 50
	// maxDateSkew is how much earlier a mail's arrival may be dated than that of the one before it.
	maxDateSkew = time.Hour
)

// loadCursor starts a new mailbox's cursor at the present, before the server
// is tried, so that mail which arrives while a first login fails is not lost.
func (w *watcher) loadCursor(ctx context.Context) error {
	return w.write(ctx, func(tx *store.Tx) error {
		var known bool
		if w.cursor, known = tx.MailboxCursor(w.box.Address); !known {
			w.cursor = store.MailboxCursor{Mailbox: w.box.Address, NotBefore: tx.Now()}
			tx.SaveMailboxCursor(&w.cursor)
		}
		return nil
	})
}

// pass moves the cursor past a mail.
func (w *watcher) pass(e entry) {
	w.cursor.UID = int64(e.uid)
	if settled := e.arrived.Add(-maxDateSkew); settled.After(w.cursor.NotBefore) && settled.Before(time.Now()) {
		w.cursor.NotBefore = settled
	}
}

// findPlace sets the cursor in a folder whose uids we do not know: on the
// first connection, or when the server has renumbered it. Whatever may be new
// is posted first, and post knows a mail that it has had before.
func (w *watcher) findPlace(ctx context.Context) error {
	opened := w.folder.opened
	numbering := fmt.Sprint(w.box.IMAP, " ", w.box.Username, " ", w.box.Folder, " ", opened.UIDValidity)
	if numbering == w.cursor.Numbering {
		return nil
	}
	var newest []entry
	if count := opened.NumMessages; count > 0 {
		uids, err := w.folder.search(imap.SearchCriteria{SeqNum: []imap.SeqSet{{{Start: count - min(count, landmarks) + 1, Stop: count}}}})
		if err != nil {
			return err
		}
		if newest, err = w.entries(uids, header); err != nil {
			return err
		}
	}
	place := store.MailboxCursor{Mailbox: w.box.Address, Numbering: numbering, UID: max(int64(opened.UIDNext)-1, 0), NotBefore: w.cursor.NotBefore}
	for _, e := range newest {
		if place.UID = max(place.UID, int64(e.uid)); e.fault == nil {
			place.Landmarks = append(place.Landmarks, e.digest())
		}
	}
	if len(newest) > 0 {
		unread, err := w.unread(imap.UID(place.UID))
		if err != nil {
			return err
		}
		if err := w.takeAll(ctx, unread, func(entry) {}); err != nil {
			return err
		}
	}
	w.cursor = place
	return w.commit(ctx, nil)
}

// unread lists the mail up to a uid that may have come since the cursor last moved.
func (w *watcher) unread(last imap.UID) ([]imap.UID, error) {
	since := w.cursor.NotBefore
	if w.cursor.Numbering != "" {
		// Servers date to the second. Within that one, the landmarks decide.
		since = since.Truncate(time.Second)
	}
	uids, err := w.arrivedSince(since, last)
	if err != nil {
		return nil, err
	}
	var unread []imap.UID
	for _, some := range slices.Backward(slices.Collect(slices.Chunk(uids, batch))) {
		entries, err := w.entries(some, header)
		if err != nil {
			return nil, err
		}
		for _, e := range slices.Backward(entries) {
			switch {
			case e.fault != nil:
				unread = append(unread, e.uid)
			case e.arrived.Before(since):
			case slices.Contains(w.cursor.Landmarks, e.digest()):
				// Mail before a landmark is as old as that, even if a move to
				// another server has dated it all anew.
				since = e.arrived.Add(time.Second)
			default:
				unread = append(unread, e.uid)
			}
		}
	}
	slices.Reverse(unread)
	return unread, nil
}

func (w *watcher) arrivedSince(since time.Time, last imap.UID) ([]imap.UID, error) {
	// SEARCH knows only days, in a time zone of its own.
	near, err := w.folder.search(imap.SearchCriteria{UID: []imap.UIDSet{{{Start: 1, Stop: last}}}, Since: since.AddDate(0, 0, -2)})
	if err != nil {
		return nil, err
	}
	var uids []imap.UID
	for some := range slices.Chunk(near, 5*batch) {
		dated, err := w.entries(some, dateOnly)
		if err != nil {
			return nil, err
		}
		for _, e := range dated {
			// A date in the future says nothing of when a mail came.
			if e.fault != nil || !e.arrived.Before(since) && time.Until(e.arrived) < maxDateSkew {
				uids = append(uids, e.uid)
			}
		}
	}
	return uids, nil
}
