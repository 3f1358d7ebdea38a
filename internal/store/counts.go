package store

// Counts are the sizes of the queue and of what waits for the operator.
type Counts struct {
	Running int `json:"running"`
	Queued  int `json:"queued"`
	// Decisions and Questions wait for a person's answer.
	Decisions int `json:"decisions"`
	Questions int `json:"questions"`
	Failed    int `json:"failed"`
	Unread    int `json:"unread"`
}

// Counts counts each thing no further than limit, so that it is quick in any store.
func (tx *Tx) Counts(limit int) Counts {
	return Counts{
		Running:   tx.countUpTo(limit, "leases"),
		Queued:    tx.countUpTo(limit, "deliveries WHERE wake = 'pending'"),
		Decisions: tx.countUpTo(limit, "decisions WHERE state = 'open'"),
		Questions: tx.countUpTo(limit, "blocks WHERE state = 'open' AND kind = $1", QuestionBlock),
		Failed:    tx.countUpTo(limit, failures),
		Unread:    tx.countUpTo(limit, "deliveries WHERE "+toAnnounce, Operator, 0),
	}
}

// WaitingHosts lists the hosts whose turns are failing while mail is queued for them.
func (tx *Tx) WaitingHosts() []string {
	return values[string](tx, `SELECT DISTINCT host FROM host_waits w WHERE
		(SELECT 1 FROM lanes WHERE queued AND (SELECT host FROM accounts WHERE name = lanes.account) = w.host LIMIT 1) = 1 ORDER BY host`)
}
