package store

import "time"

// BridgeSession is one of a person's own sessions on a host.
type BridgeSession struct {
	Bridge    string
	ID        string
	Node      string
	Workspace string
	// Transcript is the host's own file of the session.
	Transcript string
	// PID and Born name the CLI's process, if it is known.
	PID  int
	Born int64
	// Heard is the uid up to which the session has been told of the bridge's mail.
	Heard int64
	// UsedAt orders sessions by their latest prompt, and is zero before the first.
	UsedAt time.Time
	// SeenAt is when the row was last written, which not every event does.
	SeenAt time.Time
}

func (*BridgeSession) table() string { return "bridge_sessions" }

func (s *BridgeSession) columns() []column {
	return []column{
		{"bridge", &s.Bridge}, {"session_id", &s.ID}, {"node", &s.Node}, {"workspace", &s.Workspace}, {"transcript", &s.Transcript},
		{"pid", &s.PID}, {"born", &s.Born}, {"heard", &s.Heard}, {"used_at", &s.UsedAt}, {"seen_at", &s.SeenAt},
	}
}

// BridgeSession finds one of a bridge's sessions.
func (tx *Tx) BridgeSession(bridge, id string) (BridgeSession, bool) {
	return find[BridgeSession](tx, "WHERE bridge = $1 AND session_id = $2", bridge, id)
}

// BridgeSessions lists a bridge's sessions, the one last used first.
func (tx *Tx) BridgeSessions(bridge string, limit int) []BridgeSession {
	return list[BridgeSession](tx, "WHERE bridge = $1 ORDER BY used_at DESC, seen_at DESC LIMIT $2", bridge, limit)
}

// SaveBridgeSession adds or rewrites a session.
func (tx *Tx) SaveBridgeSession(s *BridgeSession) {
	s.SeenAt = tx.now
	upsert(tx, s, 2)
}

// ForgetBridgeSessions drops the sessions last seen before a time, and all but the newest keep.
func (tx *Tx) ForgetBridgeSessions(bridge string, before time.Time, keep int) {
	surplus := value[time.Time](tx, "SELECT seen_at FROM bridge_sessions WHERE bridge = $1 ORDER BY seen_at DESC LIMIT 1 OFFSET $2", bridge, keep)
	if surplus.After(before) {
		before = surplus
	}
	tx.exec("DELETE FROM bridge_sessions WHERE bridge = $1 AND seen_at <= $2", bridge, before)
}

// HeardUID is the uid up to which some session has been told of a bridge's mail.
func (tx *Tx) HeardUID(bridge string) int64 {
	return value[int64](tx, "SELECT heard FROM bridge_sessions WHERE bridge = $1 ORDER BY heard DESC LIMIT 1", bridge)
}

// NewestUID is the uid of an account's newest mail, or 0.
func (tx *Tx) NewestUID(account string) int64 {
	return value[int64](tx, "SELECT uid FROM deliveries WHERE account = $1 ORDER BY uid DESC LIMIT 1", account)
}

// toAnnounce is worded as its index is, so that SQLite uses that.
const toAnnounce = "account = $1 AND uid > $2 AND NOT seen AND NOT hidden AND NOT filed"

// inFolder picks the mail that is for the sessions in the folder $3.
const inFolder = "asked_from IN ('', $3)"

// Unheard lists the unread mail for a session's folder that is past its mark, newest first.
func (tx *Tx) Unheard(s BridgeSession, limit int) []Delivery {
	return list[Delivery](tx, "WHERE "+toAnnounce+" AND "+inFolder+" ORDER BY uid DESC LIMIT $4", s.Bridge, s.Heard, s.Workspace, limit)
}

// CountUnheard counts what Unheard lists, and the answers for other folders
// that it leaves out, each no further than limit.
func (tx *Tx) CountUnheard(s BridgeSession, limit int) (here, elsewhere int) {
	const unheard = "deliveries WHERE " + toAnnounce + " AND "
	return tx.countUpTo(limit, unheard+inFolder, s.Bridge, s.Heard, s.Workspace),
		tx.countUpTo(limit, unheard+"asked_from <> '' AND asked_from <> $3", s.Bridge, s.Heard, s.Workspace)
}

// CountHeldAfter counts an account's held mail past a uid, but no further than limit.
func (tx *Tx) CountHeldAfter(account string, uid int64, limit int) int {
	return tx.countUpTo(limit, "deliveries WHERE account = $1 AND uid > $2 AND wake = 'held'", account, uid)
}

// AgentNames lists the first agents of the roster.
func (tx *Tx) AgentNames(limit int) []string {
	return values[string](tx, "SELECT name FROM accounts WHERE kind = 'agent' AND NOT temporary ORDER BY name LIMIT $1", limit)
}

// LastRequestAt is when the newest request was opened.
func (tx *Tx) LastRequestAt() time.Time {
	return value[time.Time](tx, "SELECT opened_at FROM requests ORDER BY id DESC LIMIT 1")
}

// SettledTurnsSince counts an account's turns since a time, less those whose mail was to run again.
func (tx *Tx) SettledTurnsSince(account string, since time.Time) int {
	return tx.count(`turns WHERE account = $1 AND started_at >= $2 AND EXISTS (
		SELECT 1 FROM deliveries WHERE turn = turns.id AND turn <> 0 AND wake IN ('done', 'failed'))`, account, since)
}
