package store

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"time"
)

// Purges is the topic of mail that was marked for deletion, or of files that it has left to delete.
const Purges Topic = "purges"

// hasOpenWork is the condition that something is still to be done in the row of
// threads. Mail that a bridge's sessions have not heard of is only unread.
const hasOpenWork = `(EXISTS (SELECT 1 FROM requests r WHERE r.thread = threads.id AND (r.closed_at = 0
		OR EXISTS (SELECT 1 FROM deliveries d WHERE d.request = r.id AND d.request <> 0 AND d.wake IN ('pending', 'running', 'held'))
		OR EXISTS (SELECT 1 FROM branches b WHERE b.lane = r.lane AND b.request = r.id)
		OR r.id IN (SELECT k.request FROM teams t JOIN team_tasks k ON k.team = t.name WHERE t.ended_at = 0)))
	OR EXISTS (SELECT 1 FROM mails m WHERE m.thread = threads.id AND (
		EXISTS (SELECT 1 FROM deliveries d JOIN accounts a ON a.name = d.account WHERE d.mail = m.id
			AND (d.wake IN ('running', 'held') OR d.wake = 'pending' AND a.kind <> 'bridge'))
		OR EXISTS (SELECT 1 FROM outgoing o WHERE o.mail = m.id AND o.state IN ('pending', 'held'))))
	OR EXISTS (SELECT 1 FROM decisions x WHERE x.asked_in = threads.id AND x.asked_in <> 0 AND x.state = 'open'))`

// Purgeable is a mail that a purge has picked.
type Purgeable struct {
	Mail, Thread, Size int64
	StoredAt           time.Time
}

func (tx *Tx) purgeable(condition string, args ...any) []Purgeable {
	return query(tx, func(p *Purgeable) []any { return []any{&p.Mail, &p.Thread, &p.Size, &p.StoredAt} },
		"SELECT id, thread, size, stored_at FROM mails WHERE "+condition+" ORDER BY id", args...)
}

// PurgeableThread lists the mail of a thread, and of those that its work began.
func (tx *Tx) PurgeableThread(thread int64) []Purgeable {
	return tx.purgeable(`thread IN (WITH RECURSIVE begun (thread) AS (
		SELECT id FROM threads WHERE id = $1
		UNION SELECT m.thread FROM begun JOIN requests r ON r.thread = begun.thread JOIN mails m ON m.request = r.id AND m.request <> 0
		WHERE m.id = (SELECT MIN(id) FROM mails f WHERE f.thread = m.thread))
		SELECT thread FROM begun)`, thread)
}

// PurgeableOf lists the mail that an account has sent, was sent, or keeps in a folder. A person's
// outside addresses count: those that they have, and those from which they have begun work.
func (tx *Tx) PurgeableOf(account string) []Purgeable {
	const theirs = "(SELECT address FROM addresses WHERE account = $1 UNION SELECT origin FROM requests WHERE person = $1)"
	return tx.purgeable(`account = $1 OR outside AND sender IN `+theirs+` OR id IN (SELECT mail FROM deliveries WHERE account = $1
		UNION SELECT mail FROM outgoing WHERE recipient IN `+theirs+`
		UNION SELECT mail FROM requests WHERE account = $1
		UNION SELECT c.mail FROM folders f JOIN copies c ON c.folder = f.id WHERE f.account = $1)`, account)
}

// PurgeableBefore lists the mail of the threads that have had none since a time,
// and the mail that clients had put into folders by then.
func (tx *Tx) PurgeableBefore(before time.Time) []Purgeable {
	return tx.purgeable(`thread = 0 AND stored_at < $1 OR thread IN (
		SELECT id FROM threads WHERE active_at < $1 AND NOT EXISTS (SELECT 1 FROM mails m WHERE m.thread = threads.id AND m.stored_at >= $1))`, before)
}

// HasOpenWork reports whether a thread has a request, a mail or a decision that is not finished.
func (tx *Tx) HasOpenWork(thread int64) bool {
	return value[bool](tx, "SELECT "+hasOpenWork+" FROM threads WHERE id = $1", thread)
}

// ThreadAgents names the agents that have had a turn in a thread.
func (tx *Tx) ThreadAgents(thread int64) []string {
	return values[string](tx, `SELECT DISTINCT t.account FROM turns t JOIN accounts a ON a.name = t.account
		WHERE t.thread = $1 AND t.thread <> 0 AND t.session_id <> '' AND a.kind = 'agent'`, thread)
}

// MarkForPurge marks mail to be deleted as soon as its thread is at rest.
func (tx *Tx) MarkForPurge(mail int64) { tx.markForPurge("id = $1", mail) }

func (tx *Tx) markForPurge(condition string, args ...any) {
	tx.exec("INSERT INTO purging (mail, thread) SELECT id, thread FROM mails WHERE "+condition+" ON CONFLICT DO NOTHING", args...)
	tx.Signal(Purges)
}

// NextPurgingThread gives the first thread, from an id on, that has marked mail.
// Mail that clients have put into folders is in thread 0.
func (tx *Tx) NextPurgingThread(from int64) (int64, bool) {
	return first(values[int64](tx, "SELECT thread FROM purging WHERE thread >= $1 ORDER BY thread LIMIT 1", from))
}

// Leftovers is what purges have yet to delete.
type Leftovers struct {
	// Mails wait for the work in their threads to end.
	Mails int `json:"mails"`
	// Turns have files in a workspace or with a host, and Worktrees are those of deleted threads.
	Turns     int `json:"turns"`
	Worktrees int `json:"worktrees"`
}

// Leftovers counts them on all nodes.
func (tx *Tx) Leftovers() Leftovers {
	return Leftovers{tx.count("purging"), tx.count("turns WHERE purged = 'files'"), tx.count("branches WHERE purged")}
}

// TurnsWithPurgedFiles lists the next turns, after an id, whose files are to be deleted
// and are not in use: a node's own, and those of a name that no node has any more.
func (tx *Tx) TurnsWithPurgedFiles(node string, after int64) []Turn {
	return list[Turn](tx, `WHERE purged = 'files' AND (node = $1 OR node NOT IN (SELECT name FROM nodes)) AND id > $2 AND NOT EXISTS (
		SELECT 1 FROM leases JOIN turns busy ON busy.id = leases.turn WHERE busy.id = turns.id OR busy.session_id = turns.session_id AND busy.session_id <> '')
		ORDER BY id LIMIT 100`, node, after)
}

// MarkFilesPurged records that a turn's files are deleted.
func (tx *Tx) MarkFilesPurged(turn int64) {
	tx.exec("UPDATE turns SET purged = 'done' WHERE id = $1", turn)
}

// DeletePurgedLanes deletes some lanes of deleted threads whose worktrees have gone, and reports whether there were any.
func (tx *Tx) DeletePurgedLanes() bool {
	return tx.exec("DELETE FROM lanes WHERE name IN (SELECT lane FROM branches WHERE purged AND used_at = 0 LIMIT 100) AND "+idle) > 0
}

// fingerprint stands for some fields of a purged mail, and tells nothing of them.
func fingerprint(fields ...string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", fields)))
}

// fingerprints gives the ways to know a mail again. They follow Repeats.
func fingerprints(m Mail) (byContent, bySubject, byID string) {
	outside := strconv.FormatBool(m.Outside)
	return fingerprint("content", m.MessageID, m.From, outside, m.Digest), fingerprint("subject", m.MessageID, m.From, outside, m.Subject), fingerprint("ours", m.MessageID)
}

// WasPurged reports whether a mail repeats an accepted one that was deleted, or is such a mail of ours coming back.
func (tx *Tx) WasPurged(m Mail) bool {
	byContent, bySubject, byID := fingerprints(m)
	return value[bool](tx, "SELECT EXISTS (SELECT 1 FROM purged WHERE fingerprint IN ($1, $2) OR $3 AND fingerprint = $4)", byContent, bySubject, m.Outside, byID)
}

func (tx *Tx) rememberPurged(m Mail) {
	const insert = "INSERT INTO purged (fingerprint) VALUES ($1) ON CONFLICT DO NOTHING"
	known, bySubject, byID := fingerprints(m)
	if m.Digest == "" {
		known = bySubject
	}
	if tx.exec(insert, known); !m.Outside {
		tx.exec(insert, byID)
	}
}
