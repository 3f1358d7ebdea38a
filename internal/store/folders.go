package store

import (
	"slices"
	"time"
)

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
	// Changes is the number of the latest change of flags or removal.
	Changes int64
}

func (*Folder) table() string { return "folders" }

func (f *Folder) columns() []column {
	return []column{
		{"id", &f.ID}, {"account", &f.Account}, {"name", &f.Name}, {"next_uid", &f.NextUID},
		{"subscribed", &f.Subscribed}, {"created_at", &f.CreatedAt}, {"changes", &f.Changes},
	}
}

// Folder finds a folder by its id.
func (tx *Tx) Folder(id int64) (Folder, bool) { return find[Folder](tx, "WHERE id = $1", id) }

// FolderNamed finds one of an account's folders.
func (tx *Tx) FolderNamed(account, name string) (Folder, bool) {
	return find[Folder](tx, "WHERE account = $1 AND name = $2", account, name)
}

// Folders lists an account's folders, oldest first.
func (tx *Tx) Folders(account string) []Folder {
	return list[Folder](tx, "WHERE account = $1 ORDER BY id", account)
}

// AddFolder makes an empty folder.
func (tx *Tx) AddFolder(account, name string) Folder {
	f := Folder{Account: account, Name: name, NextUID: 1, Subscribed: true, CreatedAt: tx.now}
	insert(tx, &f)
	return f
}

// SaveFolder rewrites a folder's name and subscription.
func (tx *Tx) SaveFolder(f Folder) {
	tx.exec("UPDATE folders SET name = $2, subscribed = $3 WHERE id = $1", f.ID, f.Name, f.Subscribed)
}

// DeleteFolder removes a folder with whatever copies it still has.
func (tx *Tx) DeleteFolder(f Folder) {
	tx.exec("DELETE FROM folders WHERE id = $1", f.ID)
	tx.Signal(MailOf(f.Account))
}

// Tally sums up a folder's copies.
type Tally struct {
	Mails, Unseen, Deleted, Size int64
	// FirstUnseen is a uid, or 0.
	FirstUnseen int64
}

// FolderTally reads all of a folder's copies.
func (tx *Tx) FolderTally(folder int64) (t Tally) {
	const unseen = `NOT COALESCE(d.seen, c.flags LIKE '%\Seen"%' ESCAPE '!')`
	tx.scan([]any{&t.Mails, &t.Unseen, &t.Deleted, &t.Size, &t.FirstUnseen}, `
		SELECT COUNT(*), COUNT(*) FILTER (WHERE `+unseen+`), COUNT(*) FILTER (WHERE c.deleted),
			CAST(COALESCE(SUM(m.size), 0) AS BIGINT), COALESCE(MIN(c.uid) FILTER (WHERE `+unseen+`), 0)
		FROM `+copiesJoined+` WHERE c.folder = $1`, folder)
	return t
}

// FolderFlags lists the flags that a folder's copies carry, some of them several times.
func (tx *Tx) FolderFlags(folder int64) []string {
	sets := query(tx, func(flags *[]string) []any { return []any{asJSON{flags}} }, "SELECT DISTINCT flags FROM copies WHERE folder = $1", folder)
	return slices.Concat(sets...)
}

// nextUID moves a folder on by one uid, which later statements find as next_uid less one.
const nextUID = "UPDATE folders SET next_uid = next_uid + 1 WHERE account = $1 AND name = $2"

// takeUID is nextUID, and makes the folder if need be.
func (tx *Tx) takeUID(account, folder string) {
	taken := func() bool { return tx.changed(tx.folderLock(account, folder), nextUID, account, folder) > 0 }
	if taken() {
		return
	}
	// A person's folder is locked by its row, and there is none yet.
	if tx.Lock(Scope{Accounts: []string{account}}); !taken() {
		tx.AddFolder(account, folder)
		taken()
	}
}

// addLastCopy stores a new copy under the uid that was last taken in a folder. In INBOX it stands for the mail's delivery.
func (tx *Tx) addLastCopy(account, folder string, mail int64, flags []string) {
	tx.change(tx.folderLock(account, folder), `INSERT INTO copies (folder, uid, mail, delivery, flags, received_at)
		SELECT id, next_uid - 1, $3, COALESCE((SELECT d.id FROM deliveries d WHERE d.mail = $3 AND d.account = $1 AND $2 = '`+InboxFolder+`'), 0), $4, $5
		FROM folders WHERE account = $1 AND name = $2`, account, folder, mail, asJSON{flags}, tx.now)
	tx.Signal(MailOf(account))
}

// nextChange takes the number of a change to a folder.
func (tx *Tx) nextChange(account string, folder int64) int64 {
	tx.Signal(MailOf(account))
	return value[int64](tx, "UPDATE folders SET changes = changes + 1 WHERE id = $1 RETURNING changes", folder)
}

// KeepSent puts a mail into its sender's Sent folder.
func (tx *Tx) KeepSent(account string, mail int64) {
	tx.takeUID(account, SentFolder)
	tx.addLastCopy(account, SentFolder, mail, []string{SeenFlag})
}
