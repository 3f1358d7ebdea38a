package store

import "time"

// NoticeKind says what a notice is about.
type NoticeKind string

// The kinds of notice.
const (
	NoticeFailed NoticeKind = "failed"
	NoticeHeld   NoticeKind = "held"
	NoticeSignIn NoticeKind = "sign-in"
	NoticeLimit  NoticeKind = "limit"
	NoticeTeam   NoticeKind = "team"
	NoticeBridge NoticeKind = "bridge"
)

// Notice is something that the operator should know.
type Notice struct {
	ID int64
	// Once is the same for notices that would tell the same thing.
	Once    string
	Kind    NoticeKind
	Account string
	Subject string
	Text    string
	// Notified records that the notice was handed to the notification targets.
	Notified bool
	At       time.Time
}

func (*Notice) table() string { return "notices" }

func (n *Notice) columns() []column {
	return []column{
		{"id", &n.ID}, {"once", &n.Once}, {"kind", &n.Kind}, {"account", &n.Account},
		{"subject", &n.Subject}, {"text", &n.Text}, {"notified", &n.Notified}, {"at", &n.At},
	}
}

// AddNotice records a notice, and reports false if it repeats an earlier one.
func (tx *Tx) AddNotice(n *Notice) bool {
	if _, told := find[Notice](tx, "WHERE once = $1", n.Once); told {
		return false
	}
	n.At = tx.now
	insert(tx, n)
	tx.Signal(Notices)
	return true
}
