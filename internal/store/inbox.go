package store

import "time"

// Item is a delivery together with its mail.
type Item struct {
	Delivery
	Mail Mail
}

func (*Item) table() string { return "deliveries JOIN mails ON mails.id = deliveries.mail" }

func (i *Item) columns() []column { return append(qualified(&i.Delivery), qualified(&i.Mail)...) }

// Search picks from one account's deliveries. An empty field picks everything.
type Search struct {
	Account string
	UID     int64
	// AfterUID leaves out that uid and those before it.
	AfterUID int64
	Thread   int64
	Wake     Wake
	// InInbox leaves out filed mail, and Visible hidden mail.
	InInbox, Visible bool
	// Viewer keeps to the threads that someone may see.
	Viewer Viewer
	Seen   *bool
	// From, To, Subject and Text are parts to find, in any letter case.
	From, To, Subject, Text string
	Since, Before           time.Time

	Limit, Offset int
	OldestFirst   bool
}

func (s Search) where() *where {
	w := newWhere("deliveries.account = ?", s.Account)
	w.andIfSet("deliveries.uid = ?", s.UID)
	w.andIfSet("deliveries.uid > ?", s.AfterUID)
	w.andIfSet("mails.thread = ?", s.Thread)
	w.andIfSet("deliveries.wake = ?", s.Wake)
	if s.InInbox {
		w.and("NOT deliveries.filed")
	}
	if s.Visible {
		w.and("NOT deliveries.hidden")
	}
	w.seenBy(s.Viewer, "mails.thread")
	w.andIfSet("deliveries.seen = ?", s.Seen)
	if !s.Since.IsZero() {
		w.and("mails.stored_at >= ?", s.Since)
	}
	if !s.Before.IsZero() {
		w.and("mails.stored_at < ?", s.Before)
	}
	w.contains("mails.sender", s.From)
	w.contains(recipientsOf("mails"), s.To)
	w.contains("mails.subject", s.Subject)
	w.contains("mails.subject || ' ' || (SELECT text FROM bodies WHERE bodies.mail = mails.id)", s.Text)
	return w
}

// Inbox lists what a search picks, newest first unless it says otherwise.
func (tx *Tx) Inbox(s Search) []Item {
	w := s.where()
	if few, args, ok := tx.mayHold(s.From, s.To, s.Subject, s.Text); ok {
		w.and("deliveries.mail IN ("+few+")", args...)
	}
	return listWindow[Item](tx, w, order{id: "deliveries.uid", descending: !s.OldestFirst}, Window{Limit: s.Limit, Offset: s.Offset})
}

// Item finds the one mail that a search by uid picks.
func (tx *Tx) Item(s Search) (Item, bool) {
	if s.UID <= 0 {
		return Item{}, false
	}
	return first(tx.Inbox(s))
}

// StrangersHeld counts the held mails from senders whom nobody accepted that
// came in a span of time.
func (tx *Tx) StrangersHeld(since, before time.Time) int {
	return value[int](tx, `SELECT COUNT(DISTINCT d.mail) FROM deliveries d JOIN mails m ON m.id = d.mail
		WHERE d.wake = 'held' AND NOT m.accepted AND m.stored_at >= $1 AND m.stored_at < $2`, since, before)
}

// PendingItems lists the pending mail that a turn for a request would take, oldest first.
func (tx *Tx) PendingItems(request int64) []Item {
	if tx.isPlain(request) {
		return tx.plainIfPending()
	}
	return list[Item](tx, `WHERE deliveries.request = $1 AND deliveries.request <> 0 AND deliveries.wake = 'pending'
		ORDER BY deliveries.id`, request)
}

// HeldCount counts the held deliveries and held outgoing mail.
func (tx *Tx) HeldCount() int {
	return value[int](tx, "SELECT (SELECT COUNT(*) FROM deliveries WHERE wake = 'held') + (SELECT COUNT(*) FROM outgoing WHERE state = 'held')")
}
