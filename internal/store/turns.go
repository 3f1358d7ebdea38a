package store

import (
	"time"

	"agenticmail/hosts"
)

// TurnState is where a turn stands.
type TurnState string

// The states of a turn. Only a running turn may send mail or settle.
const (
	TurnRunning     TurnState = "running"
	TurnDone        TurnState = "done"
	TurnFailed      TurnState = "failed"
	TurnInterrupted TurnState = "interrupted"
	TurnCancelled   TurnState = "cancelled"
)

// Turn is one run of a host for one account.
type Turn struct {
	ID      int64
	Account string
	Host    string
	Node    string
	Thread  int64
	// Request is what the turn works on, if anything is asked of it.
	Request int64
	State   TurnState
	// Busy outlasts TurnRunning: it holds until the processes have gone.
	Busy       bool
	LeaseUntil time.Time
	// WaitingOn is the agent whose answer a tool call is waiting for.
	WaitingOn string
	// Answered records that Request was answered before the turn's end.
	Answered bool

	SessionID string
	Resumed   bool
	// FreshReason says why an earlier session was not resumed.
	FreshReason string

	// Failure is the kind of failure, and Error its words.
	Failure string
	Error   string
	hosts.Usage
	StartedAt time.Time
	EndedAt   time.Time
}

func (*Turn) table() string { return "turns" }

func (t *Turn) columns() []column {
	return []column{
		{"id", &t.ID}, {"account", &t.Account}, {"host", &t.Host}, {"node", &t.Node}, {"thread", &t.Thread},
		{"request", &t.Request}, {"state", &t.State}, {"busy", &t.Busy}, {"lease_until", &t.LeaseUntil},
		{"waiting_on", &t.WaitingOn}, {"answered", &t.Answered}, {"session_id", &t.SessionID}, {"resumed", &t.Resumed},
		{"fresh_reason", &t.FreshReason}, {"failure", &t.Failure}, {"error", &t.Error},
		{"input_tokens", &t.InputTokens}, {"cached_tokens", &t.CachedTokens}, {"output_tokens", &t.OutputTokens},
		{"cost_usd", &t.CostUSD}, {"started_at", &t.StartedAt}, {"ended_at", &t.EndedAt},
	}
}

// StartTurn adds a running turn, which makes its account busy, and sets its id.
func (tx *Tx) StartTurn(t *Turn) {
	t.State, t.Busy, t.StartedAt = TurnRunning, true, tx.now
	insert(tx, t)
	tx.exec("UPDATE accounts SET last_turn_at = $1 WHERE name = $2", tx.now, t.Account)
	tx.Signal(Turns)
}

// SaveTurn rewrites a turn.
func (tx *Tx) SaveTurn(t *Turn) {
	tx.rewriteTurn(t)
	tx.Signal(TurnOf(t.ID))
	if t.State != TurnRunning {
		tx.Signal(Turns)
	}
	if !t.Busy {
		tx.Signal(Work)
	}
}

func (tx *Tx) rewriteTurn(t *Turn) { update(tx, t, "account", "host", "thread", "started_at") }

// Renew extends a turn's lease, unless it has been taken away.
func (tx *Tx) Renew(turn int64, lease time.Duration) bool {
	return tx.exec("UPDATE turns SET lease_until = $1 WHERE id = $2 AND busy", tx.now.Add(lease), turn) == 1
}

// Turn finds a turn by its id.
func (tx *Tx) Turn(id int64) (Turn, bool) { return lookUp[Turn](tx, id, "WHERE id = $1") }

// BusyTurn finds the turn that keeps an account busy.
func (tx *Tx) BusyTurn(account string) (Turn, bool) {
	return find[Turn](tx, "WHERE account = $1 AND busy", account)
}

// BusyTurns lists the turns that keep an account busy, on all nodes.
func (tx *Tx) BusyTurns() []Turn { return list[Turn](tx, "WHERE busy ORDER BY account") }

// Turns lists an account's turns, or everyone's, newest first. A limit of 0 is none.
func (tx *Tx) Turns(account string, limit int) []Turn {
	return tx.SearchTurns(TurnSearch{Account: account, Limit: limit})
}

// TurnsFor lists the turns that have worked on a request, oldest first.
func (tx *Tx) TurnsFor(r Request) []Turn {
	return list[Turn](tx, "WHERE thread = $1 AND request IN ($2, $3) AND request <> 0 ORDER BY id", r.Thread, r.ID, r.MergedInto)
}

// TokensSince adds up the tokens of an account's turns that began since a time.
func (tx *Tx) TokensSince(account string, since time.Time) int64 {
	return value[int64](tx, `SELECT CAST(COALESCE(SUM(input_tokens + output_tokens), 0) AS BIGINT)
		FROM turns WHERE account = $1 AND started_at >= $2`, account, since)
}

// Spend records what a turn has used so far, and keeps its session's total in step.
func (tx *Tx) Spend(turn int64, used hosts.Usage) {
	t, ok := tx.Turn(turn)
	if !ok || t.Usage == used {
		return
	}
	gain := used.Less(t.Usage)
	t.Usage = used
	tx.rewriteTurn(&t)
	tx.Signal(Transcripts)
	for _, s := range list[Session](tx, "WHERE account = $1 AND session_id = $2", t.Account, t.SessionID) {
		s.Spent.Add(gain)
		upsert(tx, &s, 2)
	}
}
