package store

import (
	"fmt"
	"slices"
	"time"
)

// Wake is where a delivery stands.
type Wake string

// The wake states.
const (
	Pending Wake = "pending"
	Running Wake = "running"
	Done    Wake = "done"
	Held    Wake = "held"
	Skipped Wake = "skipped"
	Failed  Wake = "failed"
)

// Delivery is one mail for one account.
type Delivery struct {
	ID      int64
	Account string
	// Lane is the queue that the mail waits in.
	Lane string
	// UID is the number that the mail got in the account's INBOX.
	UID    int64
	Mail   int64
	Wake   Wake
	Reason string
	Seen   bool
	// Filed mail was moved out of INBOX, or deleted, by a mail client.
	Filed bool
	// Hidden mail reaches no prompt, tool or digest.
	Hidden bool
	// Released mail was let through by the operator, and is not held again.
	Released bool
	// Request is what a turn for this mail works on: the request that the
	// mail opened or, for an Answer, the one that caused the question.
	Request int64
	Answer  bool
	// AskedFrom is the folder of the session whose mail a bridge's delivery responds to.
	AskedFrom string
	// Turn is the latest one that took the mail.
	Turn int64
	// ShownIn is the session whose history holds the mail, if a reply has joined its turn.
	ShownIn string
	Tries
}

// IsFor reports whether a bridge's sessions in a folder may be shown the mail.
func (d Delivery) IsFor(folder string) bool { return d.AskedFrom == "" || d.AskedFrom == folder }

// Tries is what a mail's failed turns have left behind.
type Tries struct {
	Attempts      int
	Interruptions int
	NotBefore     time.Time
	// OutageSince is when the mail first met an outage, and Recoveries how
	// often the service has since come back for other mail.
	OutageSince time.Time
	Recoveries  int
	// OldSession is the session that was set aside to try the mail on a new one.
	OldSession string
}

func (*Delivery) table() string { return "deliveries" }

func (d *Delivery) columns() []column {
	return []column{
		{"id", &d.ID}, {"account", &d.Account}, {"lane", &d.Lane}, {"uid", &d.UID}, {"mail", &d.Mail}, {"wake", &d.Wake},
		{"reason", &d.Reason}, {"seen", &d.Seen}, {"filed", &d.Filed}, {"hidden", &d.Hidden},
		{"released", &d.Released}, {"request", &d.Request}, {"answer", &d.Answer}, {"asked_from", &d.AskedFrom}, {"turn", &d.Turn}, {"shown_in", &d.ShownIn},
		{"attempts", &d.Attempts}, {"interruptions", &d.Interruptions}, {"not_before", &d.NotBefore},
		{"outage_since", &d.OutageSince}, {"recoveries", &d.Recoveries}, {"old_session", &d.OldSession},
	}
}

// AddDelivery puts a mail into an account's inbox, and sets d's id and uid.
func (tx *Tx) AddDelivery(d *Delivery) {
	if d.Request != 0 || d.Turn != 0 || d.Wake == Pending {
		tx.cache.plain = plain{}
	}
	// Other writes wait for the folder from here on, so the uid is used in the round trip that takes it.
	// If another write makes the folder between the two statements, the uid is that one's, and its key makes this write run again.
	add, args := d.underLastUID()
	tx.change(tx.folderLock(d.Account, InboxFolder), nextUID, d.Account, InboxFolder)
	if !tx.scan([]any{&d.ID, &d.UID}, add, args...) { // there is no INBOX yet
		tx.takeUID(d.Account, InboxFolder)
		tx.scan([]any{&d.ID, &d.UID}, add, args...)
	}
	tx.addLastCopy(d.Account, InboxFolder, d.Mail, nil)
	if d.Wake == Pending {
		tx.requeue(d.Lane, d.Wake)
	}
}

// AddSkipped is AddDelivery for mail that wakes nobody, such as an answer to a person. It gives no id or uid, and so
// can go in one round trip with the commit. That is then all that other agents' answers to that person wait for.
func (tx *Tx) AddSkipped(d Delivery) {
	if !tx.scoped || d.Request != 0 {
		tx.AddDelivery(&d)
		return
	}
	add, args := d.underLastUID()
	under := tx.folderLock(d.Account, InboxFolder)
	tx.changeOr(errOutOfScope, under, nextUID, d.Account, InboxFolder) // a Write makes the INBOX
	tx.change(under, add, args...)
	tx.addLastCopy(d.Account, InboxFolder, d.Mail, nil)
}

// underLastUID gives the statement that stores d under the uid that was last taken in its inbox.
func (d *Delivery) underLastUID() (query string, args []any) {
	rest := slices.DeleteFunc(d.columns(), func(c column) bool { return c.name == "id" || c.name == "uid" })
	return statement(d, "deliver", func() string {
		return fmt.Sprintf("INSERT INTO deliveries (%s, uid) SELECT %s, next_uid - 1 FROM folders WHERE account = $1 AND name = '%s' RETURNING id, uid",
			names(rest), marks(len(rest)), InboxFolder)
	}), fields(rest)
}

// MoveDelivery stores a delivery's new state. It fails tx unless the stored one is from.
func (tx *Tx) MoveDelivery(d Delivery, from Wake) {
	tx.changeOr(stale("delivery", d.ID, from), accountLock(d.Account), `UPDATE deliveries SET wake = $3, reason = $4, hidden = $5, released = $6, turn = $7,
		attempts = $8, interruptions = $9, not_before = $10, outage_since = $11, recoveries = $12, old_session = $13 WHERE id = $1 AND wake = $2`,
		d.ID, from, d.Wake, d.Reason, d.Hidden, d.Released, d.Turn, d.Attempts, d.Interruptions, d.NotBefore,
		d.OutageSince, d.Recoveries, d.OldSession)
	if p := &tx.cache.plain; p.ID == d.ID && p.Turn == d.Turn {
		p.Wake, p.Reason, p.Hidden, p.Released, p.Tries = d.Wake, d.Reason, d.Hidden, d.Released, d.Tries
		p.next = false
	} else {
		*p = plain{}
	}
	if d.Wake == Pending || from == Pending {
		tx.requeue(d.Lane, d.Wake)
	}
	tx.Signal(MailOf(d.Account))
}

// runDelivery gives pending mail, which tx has read, to a turn.
func (tx *Tx) runDelivery(d Delivery, turn int64) {
	tx.cache.forget("deliveries")
	tx.changeOr(stale("delivery", d.ID, Pending), accountLock(d.Account),
		"UPDATE deliveries SET wake = 'running', reason = $2, turn = $3, seen = TRUE WHERE id = $1 AND wake = 'pending'", d.ID, fmt.Sprint("in turn ", turn), turn)
	if !d.Seen {
		tx.flagChanged(d)
	}
	tx.Signal(MailOf(d.Account))
}

// MarkSeen marks a delivery as read or unread, for mail clients too.
func (tx *Tx) MarkSeen(d Delivery, seen bool) {
	tx.cache.forget("deliveries")
	if tx.changed(accountLock(d.Account), "UPDATE deliveries SET seen = $2 WHERE id = $1 AND seen <> $2", d.ID, seen) == 1 {
		tx.flagChanged(d)
		tx.Signal(MailOf(d.Account))
	}
}

// flagChanged gives the copy that stands for a delivery, if one does, its folder's next change.
func (tx *Tx) flagChanged(d Delivery) {
	const its = " WHERE mail = $1 AND delivery = $2"
	tx.change(accountLock(d.Account), "UPDATE folders SET changes = changes + 1 WHERE id = (SELECT folder FROM copies"+its+" LIMIT 1)", d.Mail, d.ID)
	tx.change(accountLock(d.Account), "UPDATE copies SET changed = (SELECT changes FROM folders WHERE id = copies.folder)"+its, d.Mail, d.ID)
}

// Delivery finds a delivery by its id.
func (tx *Tx) Delivery(id int64) (Delivery, bool) { return find[Delivery](tx, "WHERE id = $1", id) }

// DeliveriesOf lists a mail's deliveries.
func (tx *Tx) DeliveriesOf(mail int64) []Delivery {
	return list[Delivery](tx, "WHERE mail = $1 ORDER BY id", mail)
}

// DeliveriesFor lists the mail that opened a request, and the answers that its agent got for it.
func (tx *Tx) DeliveriesFor(request int64) []Delivery {
	if tx.isPlain(request) {
		return []Delivery{tx.cache.plain.Delivery}
	}
	return list[Delivery](tx, "WHERE request = $1 AND request <> 0 ORDER BY id", request)
}

// DeliveriesIn lists the deliveries that a turn was the last to take.
func (tx *Tx) DeliveriesIn(turn int64) []Delivery {
	if p := tx.cache.plain; tx.anyPlain() && turn != 0 && turn == p.Turn {
		return []Delivery{p.Delivery}
	}
	return list[Delivery](tx, "WHERE turn = $1 AND turn <> 0 ORDER BY id", turn)
}

// OldestPending lists a lane's first pending deliveries, oldest first.
func (tx *Tx) OldestPending(lane string, limit int) []Delivery {
	return list[Delivery](tx, "WHERE lane = $1 AND wake = 'pending' ORDER BY id LIMIT $2", lane, limit)
}

// NewestPending lists a bridge's last pending deliveries that are for the sessions in a folder, newest first.
func (tx *Tx) NewestPending(bridge, folder string, limit int) []Delivery {
	return list[Delivery](tx, "WHERE lane = $1 AND wake = 'pending' AND asked_from IN ('', $2) ORDER BY id DESC LIMIT $3", bridge, folder, limit)
}
