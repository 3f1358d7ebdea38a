package store

import (
	"time"

	"agenticmail/hosts"
)

// HostWait is why a host's turns fail on a node. It lasts until a turn succeeds there.
type HostWait struct {
	Node    string
	Host    string
	Failure hosts.FailureKind
	// Model is the one that failed; empty for the host's default, or for all.
	Model   string
	Message string
	Fix     string
	Since   time.Time
	RetryAt time.Time
	// ResetAt is when a limit lifts, if the host said.
	ResetAt time.Time
}

// Covers reports whether the wait concerns the turns of a model. One for a
// host's check concerns an access level instead, and no turn ends it.
func (w HostWait) Covers(host, model string) bool {
	return w.Host == host && w.Failure != hosts.Unconfined && (w.Failure == hosts.Unavailable || w.Model == model)
}

// Holds reports whether no turn that the wait covers may start. An outage holds
// none, since one mail may have provoked it: only the mail that met it waits.
func (w HostWait) Holds(now time.Time) bool { return w.Failure != hosts.Outage && w.RetryAt.After(now) }

func (*HostWait) table() string { return "host_waits" }

func (w *HostWait) columns() []column {
	return []column{
		{"node", &w.Node}, {"host", &w.Host}, {"failure", &w.Failure}, {"model", &w.Model}, {"message", &w.Message},
		{"fix", &w.Fix}, {"since", &w.Since}, {"retry_at", &w.RetryAt}, {"reset_at", &w.ResetAt},
	}
}

// HostWaits lists the waits of all nodes.
func (tx *Tx) HostWaits() []HostWait {
	if tx.anyPlain() {
		return nil
	}
	return list[HostWait](tx, "ORDER BY node, host, since DESC, model")
}

// SaveHostWait adds or rewrites a wait.
func (tx *Tx) SaveHostWait(w *HostWait) {
	upsert(tx, w, 4)
	tx.Signal(Work)
}

// EndHostWait records that a wait's cause has gone.
func (tx *Tx) EndHostWait(w HostWait) {
	tx.exec("DELETE FROM host_waits WHERE node = $1 AND host = $2 AND failure = $3 AND model = $4", w.Node, w.Host, w.Failure, w.Model)
	tx.Signal(Work)
}

// inOutage picks the pending mail whose last turn met an outage of the model $3 on the node $1 and the host $2.
const inOutage = `wake = 'pending' AND turn <> 0 AND outage_since <> 0
	AND (SELECT 1 FROM turns t WHERE t.id = deliveries.turn AND node = $1 AND host = $2 AND model = $3 AND failure = 'outage') = 1`

// EndOutageDelays makes the mail that waits out an outage ready.
func (tx *Tx) EndOutageDelays(w HostWait) {
	tx.exec("UPDATE deliveries SET not_before = $4 WHERE "+inOutage, w.Node, w.Host, w.Model, tx.now)
	tx.Signal(Work)
}

// CountRecovery tells the mail that waits out an outage that the service has
// answered other mail. That makes it ready, for the first few times.
func (tx *Tx) CountRecovery(w HostWait, times int) {
	tx.exec(`UPDATE deliveries SET recoveries = recoveries + 1, not_before = CASE WHEN recoveries < $4 THEN $5 ELSE not_before END
		WHERE `+inOutage, w.Node, w.Host, w.Model, times, tx.now)
	tx.Signal(Work)
}

// DelayOutageMail makes all of a lane's mail that waits out an outage wait
// until one time, so that only the oldest is tried then.
func (tx *Tx) DelayOutageMail(lane string, until time.Time) {
	tx.exec(`UPDATE deliveries SET not_before = $2
		WHERE lane = $1 AND wake = 'pending' AND turn <> 0 AND outage_since <> 0 AND not_before < $2`, lane, until)
}
