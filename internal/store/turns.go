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

// Turn is one run of a host in one lane. Its id is its fencing number.
type Turn struct {
	ID      int64
	Account string
	Lane    string
	Host    string
	// Model is empty for the host's default.
	Model  string
	Node   string
	Thread int64
	// Request is what the turn works on, if anything is asked of it.
	Request int64
	// BegunBy is that of the request's lineage.
	BegunBy string
	State   TurnState
	// WaitingOn names the lanes whose answers tool calls are waiting for.
	WaitingOn string
	// Answered records that Request was answered before the turn's end.
	Answered bool
	// ByHand is set if a person has the session open in a terminal. Such a turn has no request.
	ByHand bool

	// Workspace is the folder that the turn's model works in.
	Workspace string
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

// HasModel is false for a turn in which the daemon works alone, as on a command. That has no host.
func (t Turn) HasModel() bool { return t.Host != "" }

func (*Turn) table() string { return "turns" }

func (t *Turn) columns() []column {
	return []column{
		{"id", &t.ID}, {"account", &t.Account}, {"lane", &t.Lane}, {"host", &t.Host}, {"node", &t.Node}, {"thread", &t.Thread},
		{"model", &t.Model}, {"workspace", &t.Workspace}, {"request", &t.Request}, {"begun_by", &t.BegunBy}, {"state", &t.State},
		{"waiting_on", &t.WaitingOn}, {"answered", &t.Answered}, {"by_hand", &t.ByHand}, {"session_id", &t.SessionID}, {"resumed", &t.Resumed},
		{"fresh_reason", &t.FreshReason}, {"failure", &t.Failure}, {"error", &t.Error},
		{"input_tokens", &t.InputTokens}, {"cached_tokens", &t.CachedTokens}, {"output_tokens", &t.OutputTokens},
		{"cost_usd", &t.CostUSD}, {"started_at", &t.StartedAt}, {"ended_at", &t.EndedAt},
	}
}

// StartTurn adds a running turn, which holds its lane under a lease, and sets
// its id. Some mail of that lane becomes running, and read. It fails tx if another
// turn holds the lane, or the mail is not pending.
func (tx *Tx) StartTurn(t *Turn, lease time.Duration, mail ...Item) {
	r, _ := tx.Request(t.Request)
	t.State, t.StartedAt, t.BegunBy = TurnRunning, tx.now, r.BegunBy()
	insert(tx, t)
	under := laneLock(t.Lane)
	tx.change(under, "INSERT INTO leases (lane, turn, expires_at) VALUES ($1, $2, $3)", t.Lane, t.ID, tx.now.Add(lease))
	for _, item := range mail {
		tx.runDelivery(item.Delivery, t.ID)
	}
	tx.cache.forget("lanes")
	// For an EXISTS, PostgreSQL would hash all pending mail.
	tx.change(under, `UPDATE lanes SET last_turn_at = CASE WHEN $1 THEN $2 ELSE last_turn_at END,
		queued = (SELECT 1 FROM deliveries WHERE lane = lanes.name AND wake = 'pending' LIMIT 1) IS NOT NULL
		WHERE name IN ($3, $4)`, t.HasModel(), tx.now, t.Lane, t.Account)
	tx.Signal(Turns)
}

// EndTurn stores how a turn ended. It fails tx unless the turn is running.
func (tx *Tx) EndTurn(t Turn, state TurnState, f hosts.Failure) {
	tx.cache.forget("turns")
	tx.changeOr(stale("turn", t.ID, TurnRunning), accountLock(t.Account),
		"UPDATE turns SET state = $2, failure = $3, error = $4, waiting_on = '', ended_at = $5 WHERE id = $1 AND state = 'running'",
		t.ID, state, f.Kind, f.Message, tx.now)
	tx.Signal(TurnOf(t.ID))
	tx.Signal(Turns)
}

// MarkAnswered records that the turn which runs in a lane, if it is for a request, has answered that.
func (tx *Tx) MarkAnswered(lane string, request int64) {
	tx.cache.forget("turns")
	tx.change(laneLock(lane), "UPDATE turns SET answered = TRUE WHERE id = (SELECT turn FROM leases WHERE lane = $1) AND request = $2", lane, request)
}

// SetWaitingOn records whom a running turn's tool calls wait for.
func (tx *Tx) SetWaitingOn(turn int64, lanes string) {
	tx.exec("UPDATE turns SET waiting_on = $2 WHERE id = $1 AND state = 'running'", turn, lanes)
	tx.Signal(TurnOf(turn))
}

// SetTurnSession records a turn's session, and reports whether the turn is still running.
func (tx *Tx) SetTurnSession(turn int64, session string) bool {
	t, _ := tx.Turn(turn)
	tx.cache.forget("turns")
	tx.cache.forget("sessions")
	tx.Signal(TurnOf(turn))
	return tx.changed(accountLock(t.Account), "UPDATE turns SET session_id = $2 WHERE id = $1 AND state = 'running'", turn, session) == 1
}

// Turn finds a turn by its id.
func (tx *Tx) Turn(id int64) (Turn, bool) { return lookUp[Turn](tx, id, "WHERE id = $1") }

// RunningTurn is Turn, and reports false for one that has ended.
func (tx *Tx) RunningTurn(id int64) (Turn, bool) {
	t, _ := tx.Turn(id)
	return t, t.State == TurnRunning
}

// Turns lists an account's turns, or everyone's, newest first. A limit of 0 is none.
func (tx *Tx) Turns(account string, limit int) []Turn {
	return tx.SearchTurns(TurnSearch{Account: account, Window: Window{Limit: limit}})
}

// FollowsByHand reports whether a person has opened a turn's session since its agent last finished a turn in it.
func (tx *Tx) FollowsByHand(t Turn) bool {
	return value[bool](tx, `SELECT COALESCE((SELECT by_hand FROM turns WHERE account = $1 AND session_id = $2 AND (by_hand OR state = 'done')
		ORDER BY started_at DESC, id DESC LIMIT 1), FALSE)`, t.Account, t.SessionID)
}

// TurnsFor lists the turns that have worked on a request, oldest first.
func (tx *Tx) TurnsFor(r Request) []Turn {
	return list[Turn](tx, "WHERE thread = $1 AND request IN ($2, $3) AND request <> 0 ORDER BY id", r.Thread, r.ID, r.MergedInto)
}

// Spend records what a turn has used so far, and keeps its session's total in step.
func (tx *Tx) Spend(turn int64, used hosts.Usage) {
	t, ok := tx.Turn(turn)
	if !ok || t.Usage == used {
		return
	}
	var sessions []Session
	if loaded := cached[Session](tx, turn); loaded != nil {
		sessions = []Session{*loaded}
	} else {
		sessions = list[Session](tx, "WHERE lane = $1 AND session_id = $2", t.Lane, t.SessionID)
	}
	for _, s := range sessions {
		s.Spent.Add(used.Less(t.Usage))
		upsert(tx, &s, 2)
	}
	tx.change(accountLock(t.Account), "UPDATE turns SET input_tokens = $2, cached_tokens = $3, output_tokens = $4, cost_usd = $5 WHERE id = $1",
		turn, used.InputTokens, used.CachedTokens, used.OutputTokens, used.CostUSD)
	if row := cached[Turn](tx, turn); row != nil {
		row.Usage = used
	}
	tx.Signal(Transcripts)
}
