package store

import (
	"slices"
	"time"
)

// The flags that the store itself acts on.
const (
	SeenFlag    = `\Seen`
	DeletedFlag = `\Deleted`
)

// Copy is a mail as it lies in a folder. Nothing done to a copy changes a wake,
// or makes a delivery, or shows one that is hidden.
type Copy struct {
	Folder int64
	UID    int64
	Mail   int64
	// Delivery is set for the copy that stands for one in INBOX, and holds its \Seen flag.
	Delivery   int64
	Flags      []string
	ReceivedAt time.Time
	// Size is the mail's.
	Size int64

	changed int64
	deleted bool
	// seen is the Delivery's, and is not stored with the copy.
	seen bool
}

func (*Copy) table() string { return "copies" }

func (c *Copy) columns() []column {
	return []column{
		{"folder", &c.Folder}, {"uid", &c.UID}, {"mail", &c.Mail}, {"delivery", &c.Delivery},
		{"flags", asJSON{&c.Flags}}, {"received_at", &c.ReceivedAt}, {"changed", &c.changed}, {"deleted", &c.deleted},
	}
}

const copiesJoined = "copies c JOIN mails m ON m.id = c.mail LEFT JOIN deliveries d ON d.id = c.delivery"

// copies selects copies with their size and all their flags; rest follows WHERE.
func (tx *Tx) copies(rest string, args ...any) []Copy {
	found := query(tx, func(c *Copy) []any {
		return []any{&c.Folder, &c.UID, &c.Mail, &c.Delivery, asJSON{&c.Flags}, &c.ReceivedAt, &c.changed, &c.Size, &c.seen}
	}, "SELECT c.folder, c.uid, c.mail, c.delivery, c.flags, c.received_at, c.changed, m.size, COALESCE(d.seen, FALSE) FROM "+
		copiesJoined+" WHERE "+rest, args...)
	for i, c := range found {
		if c.seen {
			found[i].Flags = append(found[i].Flags, SeenFlag)
		}
	}
	return found
}

// Copies lists a folder's copies from one uid to another, in order.
func (tx *Tx) Copies(folder, from, to int64) []Copy {
	return tx.copies("c.folder = $1 AND c.uid BETWEEN $2 AND $3 ORDER BY c.uid", folder, from, to)
}

// CopiesChanged lists the copies whose flags were set after a change of their folder.
func (tx *Tx) CopiesChanged(folder, after int64) []Copy {
	return tx.copies("c.folder = $1 AND c.changed > $2 AND c.changed > 0", folder, after)
}

// UIDsFrom lists a folder's uids from one on, in order.
func (tx *Tx) UIDsFrom(folder, from int64) []int64 {
	return values[int64](tx, "SELECT uid FROM copies WHERE folder = $1 AND uid >= $2 ORDER BY uid", folder, from)
}

// UIDsDeleted lists the uids of a folder's copies that have DeletedFlag, in order.
func (tx *Tx) UIDsDeleted(folder int64) []int64 {
	return values[int64](tx, "SELECT uid FROM copies WHERE folder = $1 AND deleted ORDER BY uid", folder)
}

// UIDsRemoved lists the uids that left a folder after one of its changes.
func (tx *Tx) UIDsRemoved(folder, after int64) []int64 {
	return values[int64](tx, "SELECT uid FROM removals WHERE folder = $1 AND changed > $2", folder, after)
}

func (tx *Tx) saveCopy(c Copy) {
	if c.Delivery != 0 {
		tx.exec("UPDATE deliveries SET seen = $2, filed = FALSE WHERE id = $1", c.Delivery, slices.Contains(c.Flags, SeenFlag))
		c.Flags = slices.DeleteFunc(slices.Clone(c.Flags), func(flag string) bool { return flag == SeenFlag })
	}
	c.deleted = slices.Contains(c.Flags, DeletedFlag)
	upsert(tx, &c, 2)
}

// AddCopy puts the mail of a copy into a folder, with its flags and its time,
// and gives its uid there. Mail that comes back to INBOX is no longer filed.
func (tx *Tx) AddCopy(to Folder, of Copy) int64 {
	tx.takeUID(to.Account, to.Name)
	tx.Signal(MailOf(to.Account))
	to, _ = tx.FolderNamed(to.Account, to.Name)
	c := Copy{Folder: to.ID, UID: to.NextUID - 1, Mail: of.Mail, Flags: of.Flags, ReceivedAt: of.ReceivedAt}
	if to.Name == InboxFolder {
		c.Delivery = value[int64](tx, "SELECT id FROM deliveries WHERE mail = $1 AND account = $2 AND filed", c.Mail, to.Account)
	}
	tx.saveCopy(c)
	return c.UID
}

// SaveFlags rewrites the flags of some copies of a folder, and gives that change's number.
func (tx *Tx) SaveFlags(f Folder, copies []Copy) int64 {
	change := tx.nextChange(f.Account, f.ID)
	for _, c := range copies {
		c.changed = change
		tx.saveCopy(c)
	}
	return change
}

// RemoveCopies takes copies out of a folder. Posted mail stays in the store, for
// its thread and its wakes. A mail without a thread, which a client only put
// into a folder, goes with its last copy.
func (tx *Tx) RemoveCopies(f Folder, copies []Copy) {
	if len(copies) == 0 {
		return
	}
	change := tx.nextChange(f.Account, f.ID)
	for _, c := range copies {
		tx.exec("DELETE FROM copies WHERE folder = $1 AND uid = $2", f.ID, c.UID)
		tx.exec("INSERT INTO removals (folder, changed, uid) VALUES ($1, $2, $3)", f.ID, change, c.UID)
	}
	for _, c := range copies {
		if c.Delivery != 0 {
			tx.leaveInbox(c)
		} else if value[bool](tx, "SELECT thread = 0 AND NOT EXISTS (SELECT 1 FROM copies WHERE mail = $1) FROM mails WHERE id = $1", c.Mail) {
			tx.exec("DELETE FROM bodies WHERE mail = $1", c.Mail)
			tx.exec("DELETE FROM mails WHERE id = $1", c.Mail)
		}
	}
}

// leaveInbox files the delivery of a copy that has gone, unless INBOX has
// another copy of the mail to stand for it.
func (tx *Tx) leaveInbox(gone Copy) {
	// Adding 0 keeps the planner to the index of mails, rather than the whole folder.
	other, ok := first(tx.copies("c.mail = $1 AND c.folder + 0 = $2", gone.Mail, gone.Folder))
	if !ok {
		tx.exec("UPDATE deliveries SET filed = TRUE WHERE id = $1", gone.Delivery)
		return
	}
	other.Delivery = gone.Delivery
	tx.saveCopy(other)
}
