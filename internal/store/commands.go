package store

import "time"

// ThreadAskers lists who has asked agents for work in a thread, in mail that was let
// through: their addresses, and the names of those who are people.
func (tx *Tx) ThreadAskers(thread int64) []string {
	const asked = ` FROM requests r JOIN mails m ON m.id = r.mail
		WHERE r.thread = $1 AND r.command = '' AND m.accepted AND r.state NOT IN ('held', 'dropped')`
	return values[string](tx, "SELECT r.asker"+asked+" UNION SELECT r.person"+asked+" AND r.person <> ''", thread)
}

// LastAcceptedMail gives the newest mail of a thread that a reply would join it by.
func (tx *Tx) LastAcceptedMail(thread int64) (Mail, bool) {
	return find[Mail](tx, "WHERE thread = $1 AND accepted ORDER BY id DESC LIMIT 1", thread)
}

// queuedCommand picks the commands that wait for a turn of their lanes.
const queuedCommand = "command <> '' AND state = 'queued'"

// NextCommand gives the oldest command that waits in a lane.
func (tx *Tx) NextCommand(lane string) (Request, bool) {
	return find[Request](tx, "WHERE lane = $1 AND "+queuedCommand+" ORDER BY id LIMIT 1", lane)
}

// LastCommand gives the newest command that an account was sent in a thread.
func (tx *Tx) LastCommand(account string, thread int64) (Request, bool) {
	return find[Request](tx, "WHERE thread = $1 AND account = $2 AND command <> '' AND state <> 'held' ORDER BY id DESC LIMIT 1", thread, account)
}

// DirectRequest sets the lane in which a queued request waits, and its commit.
func (tx *Tx) DirectRequest(r Request, lane, commit string) {
	tx.guard(tx.exec("UPDATE requests SET lane = $2, commit_id = $3 WHERE id = $1 AND state = 'queued'", r.ID, lane, commit), "request", r.ID, RequestQueued)
	if lane != r.Lane {
		tx.exec("UPDATE deliveries SET lane = $2 WHERE request = $1 AND request <> 0", r.ID, lane)
		tx.requeue(r.Lane, Skipped)
		tx.requeue(lane, Pending)
	}
}

// NextLaneWithoutModel gives an idle lane of a node in which the daemon has work
// of its own: a command or, withUpkeep, the edits of a request that has ended, or a worktree
// that has not been used since a time.
func (tx *Tx) NextLaneWithoutModel(node string, unusedSince time.Time, withUpkeep bool) (Lane, bool) {
	const upkeep = "$4 AND retry_at <= $2 AND NOT (SELECT queued FROM lanes l WHERE l.name = branches.lane)"
	return tx.lockIdleLane(`WHERE name IN (
			SELECT lane FROM requests WHERE `+queuedCommand+`
			UNION ALL SELECT lane FROM branches WHERE request <> 0 AND (SELECT closed_at FROM requests WHERE id = branches.request) <> 0 AND `+upkeep+`
			UNION ALL SELECT lane FROM branches WHERE used_at <> 0 AND used_at < $3 AND request + 0 = 0 AND `+upkeep+`)
		AND node IN ('', $1) AND `+idle, node, tx.now, unusedSince, withUpkeep)
}
