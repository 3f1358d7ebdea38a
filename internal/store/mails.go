package store

import (
	"fmt"
	"time"
)

// Mail is what the store knows of a mail without reading its body. Addresses
// of our own accounts are in their local form, however the mail spelled them.
type Mail struct {
	ID         int64
	Thread     int64
	MessageID  string
	InReplyTo  string
	References []string
	From       string
	// Account is the sender's, empty for outside mail and the daemon's.
	Account string
	To, Cc  []string
	Subject string
	// Preview is the start of the new text.
	Preview string
	Size    int64
	// Digest is that of the content; empty for mail that the daemon composed, or that an earlier version stored.
	Digest string
	// Kind is email.KindAnswer, email.KindNote or empty.
	Kind string
	// Outside mail came from a watched mailbox.
	Outside bool
	// Accepted mail came from our own accounts, or from a sender whom a
	// recipient trusts, or was released.
	Accepted bool
	// Turn sent the mail, while it worked on Request.
	Turn     int64
	Request  int64
	StoredAt time.Time
}

func (*Mail) table() string { return "mails" }

func (m *Mail) columns() []column {
	return []column{
		{"id", &m.ID}, {"thread", &m.Thread}, {"message_id", &m.MessageID}, {"in_reply_to", &m.InReplyTo},
		{"refs", asJSON{&m.References}}, {"sender", &m.From}, {"account", &m.Account},
		{"to_list", asJSON{&m.To}}, {"cc_list", asJSON{&m.Cc}}, {"subject", &m.Subject}, {"preview", &m.Preview},
		{"size", &m.Size}, {"digest", &m.Digest}, {"kind", &m.Kind}, {"outside", &m.Outside}, {"accepted", &m.Accepted},
		{"turn", &m.Turn}, {"request", &m.Request}, {"stored_at", &m.StoredAt},
	}
}

// recipientsOf is the SQL for a mail's To and Cc with spaces between them. They
// are stored as JSON, whose punctuation and whose null no search may find.
func recipientsOf(table string) string {
	plain := func(column string) string {
		return fmt.Sprintf(`CASE WHEN %[1]s IN ('null', '[]') THEN '' ELSE SUBSTR(%[1]s, 3, LENGTH(%[1]s) - 4) END`, table+"."+column)
	}
	both := plain("to_list") + " || ' ' || " + plain("cc_list")
	return `REPLACE(REPLACE(REPLACE(` + both + `, '","', ' '), '\u0026', '&'), '\"', '"')`
}

// AddMail stores a mail with its bytes, and its text for searching.
func (tx *Tx) AddMail(m *Mail, raw []byte, text string) {
	m.Size, m.StoredAt = int64(len(raw)), tx.now
	insert(tx, m)
	tx.addBody(m.ID, raw, text)
	tx.Signal(Mails)
}

// Accept marks a mail as accepted.
func (tx *Tx) Accept(mail int64) { tx.exec("UPDATE mails SET accepted = TRUE WHERE id = $1", mail) }

// Mail finds a mail by its id.
func (tx *Tx) Mail(id int64) (Mail, bool) { return lookUp[Mail](tx, id, "WHERE id = $1") }

// Text is the text of a mail, less all that looks like quoted history.
func (tx *Tx) Text(mail int64) string {
	return value[string](tx, "SELECT text FROM bodies WHERE mail = $1", mail)
}

// MailsByMessageID lists the latest accepted mails that carry an id, newest
// first. Nothing keeps two mails from using the same one.
func (tx *Tx) MailsByMessageID(messageID string) []Mail {
	return list[Mail](tx, "WHERE message_id = $1 AND accepted AND thread <> 0 ORDER BY id DESC LIMIT 20", messageID)
}

// Repeats lists the other stored mails that are the same as m: by its sender,
// with its id and its content. Where the content is unknown, the subject stands for it.
func (tx *Tx) Repeats(m Mail) []Mail {
	return list[Mail](tx, `WHERE message_id = $1 AND digest IN ($2, '') AND (digest <> '' OR subject = $3)
		AND sender = $4 AND outside = $5 AND thread <> 0 AND id <> $6 ORDER BY id`, m.MessageID, m.Digest, m.Subject, m.From, m.Outside, m.ID)
}

// ThreadMails lists a thread's mail, oldest first.
func (tx *Tx) ThreadMails(thread int64) []Mail {
	return list[Mail](tx, "WHERE thread = $1 ORDER BY id", thread)
}

// MailsAfter lists the next mails after an id: one thread's or, for 0, all.
func (tx *Tx) MailsAfter(thread, after int64, limit int) []Mail {
	w := newWhere("id > ?", after)
	w.andIfSet("thread = ?", thread)
	return listWindow[Mail](tx, w, order{id: "id"}, Window{Limit: limit})
}

// SentFor lists the mail that an agent sent while it worked on a request, oldest first.
func (tx *Tx) SentFor(request int64) []Mail {
	return list[Mail](tx, "WHERE request = $1 AND request <> 0 ORDER BY id", request)
}

// inSession picks the turns t that account $1 has finished in session $3. The ||
// keeps SQLite from reading all of the account's turns.
const inSession = "t.account || '' = $1 AND t.session_id = $3 AND t.state = 'done' AND NOT t.by_hand AND $3 <> ''"

// UnseenMails lists, newest first, the mail of a turn's thread that its account
// sent or may read, that no turn is due to show it, and that its session has
// not seen.
func (tx *Tx) UnseenMails(t Turn, limit int) []Mail {
	// These commands, and their answers, tell the model nothing that is worth its tokens.
	const commands = " FROM requests WHERE thread = $2 AND command IN ('status', 'help', 'new', 'diff')"
	return list[Mail](tx, `
		LEFT JOIN deliveries d ON d.mail = mails.id AND d.account = $1
		WHERE mails.thread = $2 AND mails.id NOT IN (SELECT mail`+commands+` UNION ALL SELECT answer`+commands+`)
		AND (mails.account = $1 OR (NOT d.hidden AND d.wake NOT IN ('pending', 'running')))
		AND mails.stored_at >= (SELECT COALESCE(MAX(t.started_at), 0) FROM turns t WHERE t.thread = $2 AND `+inSession+`)
		AND NOT EXISTS (SELECT 1 FROM turns t WHERE t.id IN (mails.turn, d.turn) AND `+inSession+`)
		ORDER BY mails.id DESC LIMIT $4`, t.Account, t.Thread, t.SessionID, limit)
}

// SessionMails lists, newest first, the mail of a turn's thread that the turn
// has sent, or that its session had been given or had sent before.
func (tx *Tx) SessionMails(t Turn, limit int) []Mail {
	return list[Mail](tx, `
		LEFT JOIN deliveries d ON d.mail = mails.id AND d.account = $1
		WHERE mails.thread = $2
		AND (mails.turn = $5 OR d.shown_in = $3 AND $3 <> '' OR EXISTS (SELECT 1 FROM turns t WHERE t.id IN (mails.turn, d.turn) AND `+inSession+`))
		ORDER BY mails.id DESC LIMIT $4`, t.Account, t.Thread, t.SessionID, limit, t.ID)
}

// ReadBefore lists, newest first, the mail before m in its thread that an account has sent or read.
func (tx *Tx) ReadBefore(account string, m Mail, limit int) []Mail {
	return list[Mail](tx, `
		LEFT JOIN deliveries d ON d.mail = mails.id AND d.account = $1
		WHERE mails.thread = $2 AND mails.id < $3 AND (mails.account = $1 OR d.seen AND NOT d.hidden)
		ORDER BY mails.id DESC LIMIT $4`, account, m.Thread, m.ID, limit)
}
