package store

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// DecisionKind says what a decision is about.
type DecisionKind string

// The kinds of decision.
const (
	// MailDecision asks whether held mail may pass.
	MailDecision DecisionKind = "mail"
	// SenderDecision asks whether mail that came with no proof is from whom it says.
	SenderDecision DecisionKind = "sender"
	// AccessDecision asks whether an agent may have more access in one thread.
	AccessDecision DecisionKind = "access"
	// PlanDecision asks whether a team may start on its plan. Its Account is the lead.
	PlanDecision DecisionKind = "plan"
)

// DecisionState is where a decision stands. Only an open one can change.
type DecisionState string

// The states of a decision.
const (
	Undecided DecisionState = "open"
	Approved  DecisionState = "approved"
	Denied    DecisionState = "denied"
	Expired   DecisionState = "expired"
	// Withdrawn decisions lost their subject before anyone answered.
	Withdrawn DecisionState = "withdrawn"
)

// Decision is a question to a person, with one answer.
type Decision struct {
	ID   int64
	Kind DecisionKind
	// Account is the one whose work waits, in Thread.
	Account string
	Thread  int64
	// Mail is the one in question, if any. It is held as Delivery or as Outgoing.
	Mail, Delivery, Outgoing int64
	// Summary is one line. Detail is what the question quotes, if that was at hand.
	Summary, Detail string
	// Decider is the outside address that is asked. The operator may always
	// decide, and is the one who is asked if this is empty.
	Decider string
	// AskedIn is the thread of the question's mail, once that is sent.
	AskedIn int64
	AskedAt time.Time

	State DecisionState
	// Outcome says how it was closed, as in "released by the operator".
	Outcome  string
	OpenedAt time.Time
	// ExpiresAt, unless zero, is when silence counts as a no.
	ExpiresAt time.Time
}

func (*Decision) table() string { return "decisions" }

func (d *Decision) columns() []column {
	return []column{
		{"id", &d.ID}, {"kind", &d.Kind}, {"account", &d.Account}, {"thread", &d.Thread}, {"mail", &d.Mail},
		{"delivery", &d.Delivery}, {"outgoing", &d.Outgoing}, {"summary", &d.Summary}, {"detail", &d.Detail},
		{"decider", &d.Decider}, {"asked_in", &d.AskedIn}, {"asked_at", &d.AskedAt},
		{"state", &d.State}, {"outcome", &d.Outcome}, {"opened_at", &d.OpenedAt}, {"expires_at", &d.ExpiresAt},
	}
}

// Name is the id that people use. Held mail has the same one in every command:
// 12 for a delivery, out-3 for outgoing mail. Other decisions are named by their kind.
func (d Decision) Name() string {
	switch {
	case d.Delivery != 0:
		return strconv.FormatInt(d.Delivery, 10)
	case d.Outgoing != 0:
		return fmt.Sprint("out-", d.Outgoing)
	default:
		return fmt.Sprint(d.Kind, "-", d.ID)
	}
}

// DecisionNamed finds the latest decision with a Name.
func (tx *Tx) DecisionNamed(name string) (Decision, bool) {
	name = strings.ToLower(strings.TrimSpace(name))
	column := "id"
	kind, number, named := strings.Cut(name, "-")
	if !named {
		column, number = "delivery", name
	} else if kind == "out" {
		column = "outgoing"
	}
	id, _ := strconv.ParseInt(number, 10, 64)
	d, ok := find[Decision](tx, "WHERE "+column+" = $1 AND "+column+" <> 0 ORDER BY id DESC LIMIT 1", id)
	return d, ok && d.Name() == name
}

// AddDecision stores a decision and sets its id.
func (tx *Tx) AddDecision(d *Decision) {
	d.OpenedAt = tx.now
	insert(tx, d)
	tx.Signal(Requests)
}

// CloseDecision stores a decision's outcome. It fails tx unless the stored one is open.
func (tx *Tx) CloseDecision(d Decision) {
	tx.guard(tx.exec("UPDATE decisions SET state = $2, outcome = $3, detail = '' WHERE id = $1 AND state = 'open'",
		d.ID, d.State, d.Outcome), "decision", d.ID, Undecided)
	tx.Signal(Requests)
}

// MarkAsked records the thread in which a decision's question was sent.
func (tx *Tx) MarkAsked(decision, thread int64) {
	tx.exec("UPDATE decisions SET asked_in = $2, asked_at = $3 WHERE id = $1", decision, thread, tx.now)
}

// OpenDecisions lists a part of the decisions that wait, oldest first.
func (tx *Tx) OpenDecisions(window Window) []Decision {
	return listWindow[Decision](tx, newWhere("state = 'open'"), order{id: "id"}, window)
}

// Position is a decision's in OpenDecisions.
func (d Decision) Position() Position { return Position{ID: d.ID} }

// OpenDecisionCount counts the decisions that wait.
func (tx *Tx) OpenDecisionCount() int { return tx.count("decisions WHERE state = 'open'") }

// OpenDecisionsOn lists the decisions that wait about one mail.
func (tx *Tx) OpenDecisionsOn(mail int64) []Decision {
	return list[Decision](tx, "WHERE mail = $1 AND state = 'open' ORDER BY id", mail)
}

// OpenPlan finds the decision that waits on a lead's plan.
func (tx *Tx) OpenPlan(lead string) (Decision, bool) {
	return find[Decision](tx, "WHERE state = 'open' AND kind = 'plan' AND account = $1", lead)
}

// DecisionsAskedIn lists the decisions that one question stands for.
func (tx *Tx) DecisionsAskedIn(thread int64) []Decision {
	return list[Decision](tx, "WHERE asked_in = $1 AND asked_in <> 0 ORDER BY id", thread)
}

// NextUnasked finds the oldest decision that the operator has had no question
// about. Those on strangers' mail count only if asked for.
func (tx *Tx) NextUnasked(strangers bool) (Decision, bool) {
	return find[Decision](tx, `WHERE state = 'open' AND asked_in = 0 AND decider = ''
		AND ($1 OR NOT EXISTS (SELECT 1 FROM mails m WHERE m.id = decisions.mail AND NOT m.accepted)) ORDER BY id LIMIT 1`, strangers)
}

// UnaskedSenders lists, for each outside decider, the oldest decision since a
// time that they have had no question about.
func (tx *Tx) UnaskedSenders(since time.Time, limit int) []Decision {
	return list[Decision](tx, `WHERE id IN (SELECT MIN(id) FROM decisions
		WHERE state = 'open' AND asked_in = 0 AND decider <> '' AND opened_at >= $1 GROUP BY decider) ORDER BY id LIMIT $2`, since, limit)
}

// QuestionsSince counts the questions sent to one outside decider, and to all of them.
func (tx *Tx) QuestionsSince(decider string, since time.Time) (one, all int) {
	const count = "SELECT COUNT(DISTINCT asked_in) FROM decisions WHERE asked_at >= $1 AND asked_at <> 0 AND "
	return value[int](tx, count+"decider = $2", since, decider), value[int](tx, count+"decider <> ''", since)
}

// ExpiredDecisions lists some of the open decisions whose time is up.
func (tx *Tx) ExpiredDecisions(limit int) []Decision {
	return list[Decision](tx, "WHERE state = 'open' AND expires_at <> 0 AND expires_at <= $1 ORDER BY expires_at LIMIT $2", tx.now, limit)
}

// dropOrphanedDecisions deletes an account's open decisions whose subject was deleted.
func (tx *Tx) dropOrphanedDecisions(account string) {
	tx.exec(`DELETE FROM decisions WHERE state = 'open' AND account = $1 AND outgoing = 0 AND (NOT EXISTS (SELECT 1 FROM accounts WHERE name = $1)
		OR delivery <> 0 AND NOT EXISTS (SELECT 1 FROM deliveries d WHERE d.id = decisions.delivery))`, account)
}
