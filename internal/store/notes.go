package store

import "time"

// unnoted picks the queued requests of people who want an answer and have had no word.
const unnoted = "state = 'queued' AND NOT noted AND NOT counted AND reply <> 'unwanted'"

// Unnoted lists the first such requests past an id, that were opened by a time.
func (tx *Tx) Unnoted(openedBy time.Time, after int64, limit int) []Request {
	return list[Request](tx, "WHERE "+unnoted+" AND opened_at <= $1 AND id > $2 ORDER BY id LIMIT $3", openedBy, after, limit)
}

// NextUnnoted is when the first such request was opened after a time; zero if none was.
func (tx *Tx) NextUnnoted(after time.Time) time.Time {
	return value[time.Time](tx, "SELECT MIN(opened_at) FROM requests WHERE "+unnoted+" AND opened_at > $1", after)
}

// Notes says what a request's asker has been told: of it, or of earlier mail of
// theirs in the thread that still waits for the same agent.
func (tx *Tx) Notes(r Request) (noted, hostNoted bool) {
	other, noted := find[Request](tx, `WHERE thread = $1 AND account = $2 AND answer_to = $3 AND noted
		AND (id = $4 OR state IN ('queued', 'merged')) ORDER BY host_noted DESC LIMIT 1`, r.Thread, r.Account, r.AnswerTo, r.ID)
	return noted, other.HostNoted
}

// HoldNoted reports whether a request's asker has had a note on any mail of
// theirs that is held for the same agent.
func (tx *Tx) HoldNoted(r Request) bool {
	return value[bool](tx, "SELECT EXISTS (SELECT 1 FROM requests WHERE answer_to = $1 AND account = $2 AND state = 'held' AND noted)", r.AnswerTo, r.Account)
}

// MarkHostNoted records that a request's asker has heard that its host waits.
func (tx *Tx) MarkHostNoted(request int64) {
	tx.exec("UPDATE requests SET noted = TRUE, host_noted = TRUE WHERE id = $1", request)
}
