package store

// Position is a thread's in SearchThreads.
func (t Thread) Position() Position { return Position{Rank: millis(t.ActiveAt), ID: t.ID} }

// LatestInThread lists a part of a thread's mail, newest first.
func (tx *Tx) LatestInThread(thread int64, window Window) []Mail {
	return listWindow[Mail](tx, newWhere("thread = ?", thread), order{id: "id", descending: true}, window)
}

// Position is a mail's in LatestInThread.
func (m Mail) Position() Position { return Position{ID: m.ID} }

// ThreadSender is an address that has written in a thread.
type ThreadSender struct {
	Address string
	Mails   int
}

// ThreadSenders lists who has written in a thread, in the order that they joined.
func (tx *Tx) ThreadSenders(thread int64) []ThreadSender {
	return query(tx, func(s *ThreadSender) []any { return []any{&s.Address, &s.Mails} },
		"SELECT sender, COUNT(*) FROM mails WHERE thread = $1 GROUP BY sender ORDER BY MIN(id)", thread)
}

// ThreadWakes lists the states that a thread's deliveries and outgoing mail are in.
func (tx *Tx) ThreadWakes(thread int64) []Wake {
	return values[Wake](tx, `SELECT d.wake FROM mails m JOIN deliveries d ON d.mail = m.id WHERE m.thread = $1
		UNION SELECT o.state FROM mails m JOIN outgoing o ON o.mail = m.id WHERE m.thread = $1`, thread)
}

// UnseenInThread reports whether an account has unread mail in a thread.
func (tx *Tx) UnseenInThread(account string, thread int64) bool {
	return value[bool](tx, `SELECT EXISTS (SELECT 1 FROM mails m WHERE m.thread = $2
		AND EXISTS (SELECT 1 FROM deliveries d WHERE d.mail = m.id AND d.account = $1 AND NOT d.seen))`, account, thread)
}

// ThreadRequests lists a thread's latest requests, oldest first.
func (tx *Tx) ThreadRequests(thread int64, limit int) []Request {
	return list[Request](tx, "WHERE id IN (SELECT id FROM requests WHERE thread = $1 ORDER BY id DESC LIMIT $2) ORDER BY id", thread, limit)
}

// TurnSearch picks turns. An empty field picks all.
type TurnSearch struct {
	Account string
	Thread  int64
	State   TurnState
	// Viewer keeps to the work that a person began.
	Viewer Viewer
	Window
}

// SearchTurns lists what a search picks, newest first.
func (tx *Tx) SearchTurns(s TurnSearch) []Turn {
	w := newWhere("host <> ''")
	w.andIfSet("account = ?", s.Account)
	w.andIfSet("thread = ?", s.Thread)
	w.seenBy(s.Viewer, "turns.thread")
	w.andIfSet("begun_by = ?", s.Viewer.Person)
	w.andIfSet("state = ?", s.State)
	return listWindow[Turn](tx, w, order{rank: "started_at", id: "id", descending: true}, s.Window)
}

// Position is a turn's in SearchTurns.
func (t Turn) Position() Position { return Position{Rank: millis(t.StartedAt), ID: t.ID} }
