package hosts

import (
	"cmp"
	"time"
)

// EventKind says what an Event reports.
type EventKind string

// The kinds of event. A host drops whatever its CLI prints that fits none.
const (
	// SessionKnown carries the session's id in Text.
	SessionKnown EventKind = "session"
	// Message is something that the agent said.
	Message EventKind = "message"
	// Thinking is a sign of life from the model, with a summary if there is one.
	Thinking EventKind = "thinking"
	// Command is a shell command as it starts.
	Command EventKind = "command"
	// Tool is any other tool call as it starts, file edits included.
	Tool EventKind = "tool"
	// Output is what a command or tool gave back, shortened.
	Output EventKind = "output"
	// Warning is a remark from the CLI that does not hold the turn up.
	Warning EventKind = "warning"
	// Trouble is an error that the CLI is retrying, or a failed command or tool.
	Trouble EventKind = "trouble"
	// Counted carries the tokens that the turn has used so far in Usage.
	Counted EventKind = "counted"
	// LimitsKnown carries the subscription's limits, where the CLI reports them.
	LimitsKnown EventKind = "limits"
	// Delivered carries in Text the ID of a FollowUp that has entered the history.
	Delivered EventKind = "delivered"
	// Finished carries the Outcome.
	Finished EventKind = "finished"
)

// Event is one thing that happened in a turn.
type Event struct {
	Kind EventKind `json:"kind"`
	Text string    `json:"text,omitempty"`
	// Cause is set on a Trouble that is a retry of the model's service: it is how the turn would fail.
	Cause FailureKind `json:"cause,omitempty"`
	// Continues is set on a Counted that ends a step which called a tool, so that another step follows.
	Continues    bool          `json:"continues,omitempty"`
	Usage        Usage         `json:"usage,omitzero"`
	Subscription *Subscription `json:"subscription,omitempty"`
	Outcome      *Outcome      `json:"outcome,omitempty"`
}

// Outcome is how a turn ended. It succeeded if Failure is nil.
type Outcome struct {
	// Text is the agent's final message.
	Text    string   `json:"text,omitempty"`
	Usage   Usage    `json:"usage"`
	Failure *Failure `json:"failure,omitempty"`
	// Steering is nil unless a follow-up left something to report.
	Steering *Steering `json:"steering,omitempty"`
}

// Steering is what follow-ups add to an Outcome. It is apart, like
// Subscription, so that outcomes and events can be compared with ==.
type Steering struct {
	// Earlier are the final messages that the agent had already given when a follow-up made it go on.
	Earlier []string `json:"earlier,omitempty"`
	// Unconfirmed are the IDs of the follow-ups that may or may not be in the history.
	Unconfirmed []string `json:"unconfirmed,omitempty"`
}

// Steered gives the outcome's Steering, which is empty if it has none.
func (o Outcome) Steered() Steering { return *cmp.Or(o.Steering, &Steering{}) }

// Subscription is what a CLI has reported of its user's plan.
type Subscription struct {
	Limits []Limit `json:"limits"`
}

// Usage is what one turn consumed.
type Usage struct {
	// InputTokens includes CachedTokens.
	InputTokens  int64 `json:"inputTokens"`
	CachedTokens int64 `json:"cachedTokens"`
	OutputTokens int64 `json:"outputTokens"`
	// CostUSD is zero where the CLI reports no cost.
	CostUSD float64 `json:"costUsd"`
}

// Add counts other in.
func (u *Usage) Add(other Usage) {
	u.InputTokens += other.InputTokens
	u.CachedTokens += other.CachedTokens
	u.OutputTokens += other.OutputTokens
	u.CostUSD += other.CostUSD
}

// Less is what u has beyond other.
func (u Usage) Less(other Usage) Usage {
	return Usage{u.InputTokens - other.InputTokens, u.CachedTokens - other.CachedTokens, u.OutputTokens - other.OutputTokens, u.CostUSD - other.CostUSD}
}

// Tokens adds up input and output.
func (u Usage) Tokens() int64 { return u.InputTokens + u.OutputTokens }

// FailureKind says what the dispatcher can do about a Failure.
type FailureKind string

// The kinds of failure.
const (
	// Limited is a usage or rate limit.
	Limited FailureKind = "limited"
	// Unavailable needs the operator: no sign-in, no credit, or no CLI.
	Unavailable FailureKind = "unavailable"
	// Unconfined means that the CLI has not passed its check, so that work below
	// Full waits. ResetAt is set while the check is about to be tried again.
	Unconfined FailureKind = "unconfined"
	// SessionLost means that the session to resume is gone, or that the service refuses its history.
	SessionLost FailureKind = "session-lost"
	// SessionBusy means that another process has the session open.
	SessionBusy FailureKind = "session-busy"
	// ContextFull means that the conversation no longer fits the model.
	ContextFull FailureKind = "context-full"
	// Outage means that the model's service is overloaded, failing or out of reach.
	Outage FailureKind = "outage"
	// BadRequest is a refusal that does not say whether the mail or the session caused it.
	BadRequest FailureKind = "bad-request"
	// Transient is a crash of the CLI, or any fault that has no other kind.
	Transient FailureKind = "transient"
	// Rejected will not go away by itself: a bad model, flag or setting.
	Rejected FailureKind = "rejected"
	// OverCost means that the turn has reached Turn.MaxCostUSD.
	OverCost FailureKind = "over-cost"
	// Interrupted means that the caller, or the Leash, stopped the turn.
	Interrupted FailureKind = "interrupted"
)

// Failure is why a turn did not succeed.
type Failure struct {
	Kind FailureKind `json:"kind"`
	// Message is in the CLI's own words where it gave any.
	Message string `json:"message"`
	// Fix tells the operator what to do, where the host knows.
	Fix string `json:"fix,omitempty"`
	// ResetAt is when a limit lifts, if the CLI said.
	ResetAt time.Time `json:"resetAt,omitzero"`
}

func (f *Failure) Error() string { return f.Message }
