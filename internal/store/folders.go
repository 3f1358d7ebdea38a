package store

import "time"

// The folders that the daemon itself puts mail into.
const (
	InboxFolder = "INBOX"
	SentFolder  = "Sent"
)

// Folder is one of an account's mail folders.
type Folder struct {
	ID         int64
	Account    string
	Name       string
	NextUID    int64
	Subscribed bool
	CreatedAt  time.Time
}

func (*Folder) table() string { return "folders" }

func (f *Folder) columns() []column {
	return []column{
		{"id", &f.ID}, {"account", &f.Account}, {"name", &f.Name}, {"next_uid", &f.NextUID},
		{"subscribed", &f.Subscribed}, {"created_at", &f.CreatedAt},
	}
}

// Copy is a mail as it lies in a folder.
type Copy struct {
	Folder int64
	UID    int64
	Mail   int64
	// Delivery brought the mail, if any did. It holds the \Seen flag.
	Delivery   int64
	Flags      []string
	ReceivedAt time.Time
}

func (*Copy) table() string { return "copies" }

func (c *Copy) columns() []column {
	return []column{
		{"folder", &c.Folder}, {"uid", &c.UID}, {"mail", &c.Mail}, {"delivery", &c.Delivery},
		{"flags", asJSON{&c.Flags}}, {"received_at", &c.ReceivedAt},
	}
}

// place takes the next uid in a folder, making the folder if need be.
func (tx *Tx) place(account, folder string) Copy {
	c, ok := first(query(tx, func(c *Copy) []any { return []any{&c.Folder, &c.UID} },
		"UPDATE folders SET next_uid = next_uid + 1 WHERE account = $1 AND name = $2 RETURNING id, next_uid - 1", account, folder))
	if !ok {
		f := Folder{Account: account, Name: folder, NextUID: 2, Subscribed: true, CreatedAt: tx.now}
		insert(tx, &f)
		c = Copy{Folder: f.ID, UID: 1}
	}
	c.ReceivedAt = tx.now
	tx.Signal(MailOf(account))
	return c
}

// KeepSent puts a mail into its sender's Sent folder.
func (tx *Tx) KeepSent(account string, mail int64) {
	c := tx.place(account, SentFolder)
	c.Mail, c.Flags = mail, []string{`\Seen`}
	upsert(tx, &c, 2)
}
