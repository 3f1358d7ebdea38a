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
	NoticeOutage NoticeKind = "outage"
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
	// Turn is the one that failed, if that is the news.
	Turn int64
	// About is the mail that it quotes, if any. A purge of that takes the notice too.
	About int64
	// Mail is the one that told the operator, if any has.
	Mail int64
	// Notified records that the notice was handed to the notification targets.
	Notified bool
	At       time.Time
}

// IsTeamReport reports whether the notice tells of a team's end. Its Account is then the team's own.
func (n Notice) IsTeamReport() bool { return n.Kind == NoticeTeam && n.Account != "" }

func (*Notice) table() string { return "notices" }

func (n *Notice) columns() []column {
	return []column{
		{"id", &n.ID}, {"once", &n.Once}, {"kind", &n.Kind}, {"account", &n.Account},
		{"subject", &n.Subject}, {"text", &n.Text}, {"turn", &n.Turn}, {"about", &n.About},
		{"mail", &n.Mail}, {"notified", &n.Notified}, {"at", &n.At},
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

// Notice finds a notice by its id.
func (tx *Tx) Notice(id int64) (Notice, bool) { return find[Notice](tx, "WHERE id = $1", id) }

// SetNoticeMail records the mail that told the operator a notice.
func (tx *Tx) SetNoticeMail(notice, mail int64) {
	tx.exec("UPDATE notices SET mail = $2 WHERE id = $1", notice, mail)
}

// NoticeIn finds the notice that a thread's mail told.
func (tx *Tx) NoticeIn(thread int64) (Notice, bool) {
	return find[Notice](tx, "WHERE mail <> 0 AND mail IN (SELECT id FROM mails WHERE thread = $1) ORDER BY id DESC LIMIT 1", thread)
}

// OldestNewNotice is when the first notice that is not yet Notified was added; zero if there is none.
func (tx *Tx) OldestNewNotice() time.Time {
	return value[time.Time](tx, "SELECT at FROM notices WHERE NOT notified ORDER BY id LIMIT 1")
}

// TakeNotices marks every new notice as Notified, and gives those that were
// added since a time, oldest first.
func (tx *Tx) TakeNotices(since time.Time) []Notice {
	notices := list[Notice](tx, "WHERE NOT notified AND at >= $1 ORDER BY id", since)
	tx.exec("UPDATE notices SET notified = TRUE WHERE NOT notified")
	return notices
}
