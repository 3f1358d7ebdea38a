package store

import "time"

// FailureKind says what has failed.
type FailureKind string

// The kinds of failure.
const (
	FailedTurn FailureKind = "turn"
	FailedTeam FailureKind = "team"
	UnsentMail FailureKind = "unsent"
)

// Failure is work that has failed for good, and that the operator has neither retried nor dismissed.
type Failure struct {
	ID   string
	Kind FailureKind
	// Name is the turn's agent, the team, or the mail's recipient.
	Name         string
	Thread, Turn int64
	Reason       string
	At           time.Time
}

// failures is the SQL for a table of them all. It leaves out the turns of a
// team's members, the temporary accounts without a job, since a team hands a
// task out again itself. A team's id has its end, so that each one is news.
const failures = `(SELECT * FROM (
	SELECT 'turn-' || id AS id, 'turn' AS kind, account AS name, thread, id AS turn, error AS reason, ended_at AS at FROM turns
		WHERE id IN (SELECT turn FROM deliveries WHERE wake = 'failed')
		AND account NOT IN (SELECT name FROM accounts WHERE temporary EXCEPT SELECT account FROM jobs)
	UNION ALL SELECT 'team-' || name || '-' || ended_at, 'team', name, 0, 0, reason, ended_at FROM teams WHERE state = 'failed' AND ended_at <> 0
	UNION ALL SELECT 'unsent-' || o.id, 'unsent', o.recipient, m.thread, 0, o.reason, m.stored_at
		FROM outgoing o JOIN mails m ON m.id = o.mail WHERE o.state = 'failed'
) found WHERE NOT EXISTS (SELECT 1 FROM dismissals WHERE failure = found.id)) failures `

// Failures lists a part of the failures, newest first.
func (tx *Tx) Failures(window Window) []Failure {
	w := &where{}
	page := w.window(order{rank: "at", name: "id", descending: true}, window)
	return query(tx, func(f *Failure) []any { return []any{&f.ID, &f.Kind, &f.Name, &f.Thread, &f.Turn, &f.Reason, &f.At} },
		"SELECT id, kind, name, thread, turn, reason, at FROM "+failures+page, w.args...)
}

// Position is a failure's in Failures.
func (f Failure) Position() Position { return Position{Rank: millis(f.At), Name: f.ID} }

// FailureCount counts the failures.
func (tx *Tx) FailureCount() int { return tx.count(failures) }

// Dismiss takes a failure off the list, and reports whether it was there.
func (tx *Tx) Dismiss(id string) bool {
	tx.Signal(Notices)
	return tx.exec("INSERT INTO dismissals (failure) SELECT id FROM "+failures+"WHERE id = $1", id) > 0
}
