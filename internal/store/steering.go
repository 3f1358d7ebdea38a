package store

// SetTurnRequest gives a running turn another request, which it has not answered.
func (tx *Tx) SetTurnRequest(turn, request int64) {
	tx.guard(tx.exec("UPDATE turns SET request = $2, answered = FALSE WHERE id = $1 AND state = 'running'", turn, request), "turn", turn, TurnRunning)
	tx.Signal(TurnOf(turn))
}

// MarkShown records that a session's history holds a delivery's mail.
func (tx *Tx) MarkShown(delivery int64, session string) {
	tx.exec("UPDATE deliveries SET shown_in = $2 WHERE id = $1", delivery, session)
}

// ClearCommand makes a queued command an ordinary request. It fails tx if the request is not queued.
func (tx *Tx) ClearCommand(request int64) {
	tx.guard(tx.exec("UPDATE requests SET command = '' WHERE id = $1 AND state = 'queued'", request), "request", request, RequestQueued)
}

// ThreadWork lists a thread's requests that are open or have mail to run, with
// those that they have made in any thread, oldest first. It leaves out
// merged requests, held commands, and mail that was never accepted.
func (tx *Tx) ThreadWork(thread int64) []Request {
	return list[Request](tx, `WHERE id IN (
			WITH RECURSIVE caused (id) AS (
				SELECT id FROM requests WHERE thread = $1
				UNION SELECT sub.id FROM requests sub JOIN caused ON sub.parent = caused.id WHERE sub.parent <> 0)
			SELECT id FROM caused)
		AND (command = '' OR closed_at = 0 AND state <> 'held') AND merged_into = 0 AND (SELECT accepted FROM mails WHERE mails.id = requests.mail)
		AND (closed_at = 0 OR EXISTS (SELECT 1 FROM deliveries d WHERE d.request = requests.id AND d.request <> 0 AND d.wake IN ('pending', 'running'))
			OR EXISTS (SELECT 1 FROM leases JOIN turns t ON t.id = leases.turn WHERE t.request = requests.id AND t.state = 'running'))
		ORDER BY id`, thread)
}

// LastAsked is the request for work that a person last made in a thread or,
// if none has, that anyone did.
func (tx *Tx) LastAsked(thread int64) (Request, bool) {
	return find[Request](tx, `WHERE thread = $1 AND command = ''
		AND (SELECT accepted FROM mails WHERE mails.id = requests.mail) ORDER BY counted, id DESC LIMIT 1`, thread)
}
