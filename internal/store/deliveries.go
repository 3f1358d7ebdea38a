package store

import "time"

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
	// Turn is the latest one that took the mail.
	Turn          int64
	Attempts      int
	Interruptions int
	NotBefore     time.Time
}

func (*Delivery) table() string { return "deliveries" }

func (d *Delivery) columns() []column {
	return []column{
		{"id", &d.ID}, {"account", &d.Account}, {"uid", &d.UID}, {"mail", &d.Mail}, {"wake", &d.Wake},
		{"reason", &d.Reason}, {"seen", &d.Seen}, {"filed", &d.Filed}, {"hidden", &d.Hidden},
		{"released", &d.Released}, {"request", &d.Request}, {"answer", &d.Answer}, {"turn", &d.Turn},
		{"attempts", &d.Attempts}, {"interruptions", &d.Interruptions}, {"not_before", &d.NotBefore},
	}
}

// AddDelivery puts a mail into an account's inbox, and sets d's id and uid.
func (tx *Tx) AddDelivery(d *Delivery) {
	c := tx.place(d.Account, InboxFolder)
	d.UID = c.UID
	insert(tx, d)
	c.Mail, c.Delivery = d.Mail, d.ID
	upsert(tx, &c, 2)
	if d.Wake == Pending {
		tx.requeue(d.Account, d.Wake)
	}
}

// SaveDelivery rewrites a delivery.
func (tx *Tx) SaveDelivery(d *Delivery) {
	tx.noteSeen(d)
	update(tx, d, "account", "uid", "mail")
	tx.requeue(d.Account, d.Wake)
	tx.Signal(MailOf(d.Account))
}

// requeue keeps accounts.queued true to the deliveries, after some have changed state.
func (tx *Tx) requeue(account string, became Wake) {
	if became != Pending {
		tx.exec(`UPDATE accounts SET queued = FALSE WHERE name = $1 AND queued
			AND NOT EXISTS (SELECT 1 FROM deliveries WHERE account = $1 AND wake = 'pending')`, account)
		return
	}
	tx.exec("UPDATE accounts SET queued = TRUE WHERE name = $1 AND NOT queued", account)
	tx.Signal(Work)
}

// Delivery finds a delivery by its id.
func (tx *Tx) Delivery(id int64) (Delivery, bool) { return find[Delivery](tx, "WHERE id = $1", id) }

// DeliveriesOf lists a mail's deliveries.
func (tx *Tx) DeliveriesOf(mail int64) []Delivery {
	return list[Delivery](tx, "WHERE mail = $1 ORDER BY id", mail)
}

// DeliveriesFor lists the mail that opened a request, and the answers that its agent got for it.
func (tx *Tx) DeliveriesFor(request int64) []Delivery {
	return list[Delivery](tx, "WHERE request = $1 AND request <> 0 ORDER BY id", request)
}

// DeliveriesIn lists the deliveries that a turn was the last to take.
func (tx *Tx) DeliveriesIn(turn int64) []Delivery {
	return list[Delivery](tx, "WHERE turn = $1 AND turn <> 0 ORDER BY id", turn)
}

// PendingFor lists an account's pending deliveries, oldest first.
func (tx *Tx) PendingFor(account string) []Delivery {
	return list[Delivery](tx, "WHERE account = $1 AND wake = 'pending' ORDER BY id", account)
}
