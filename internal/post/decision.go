package post

import (
	"errors"
	"fmt"
	"html"
	"strings"
	"time"

	"agenticmail/internal/email"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

// Ruling is a person's answer to a decision.
type Ruling struct {
	Yes bool
	// By is who gave it, as in "the operator". Reason is theirs, and optional.
	By, Reason string
}

// ByOperator is Ruling.By for the operator.
const ByOperator = "the operator"

// By is Ruling.By for an admin.
func By(admin string) string {
	if admin == store.Operator {
		return ByOperator
	}
	return admin
}

// decisionKind is all that differs between the kinds of decision. Each also has
// a template "question KIND" in questions.tmpl.
type decisionKind struct {
	// approved and denied are the verbs of the outcome, as in "released".
	approved, denied string
	// approve and deny carry out the answer. The decision is closed by then, and has its Outcome.
	approve, deny func(*store.Tx, store.Decision) error
}

func (o *Office) kindOf(d store.Decision) decisionKind {
	return map[store.DecisionKind]decisionKind{
		store.MailDecision:   {"released", "dropped", o.release, o.drop},
		store.SenderDecision: {"confirmed", "dropped", o.confirm, o.drop},
		store.AccessDecision: {"granted", "denied", o.resume(store.BlockGranted), o.resume(store.BlockRefused)},
		store.PlanDecision:   {"approved", "denied", o.planDecided, o.planDecided},
	}[d.Kind]
}

// ErrNoDecision is an id that names nothing which waits for an answer.
var ErrNoDecision = errors.New("no held mail or other open decision has the id")

// OpenDecision finds a decision that waits. If it has been closed, the error says how.
func OpenDecision(tx *store.Tx, name string) (store.Decision, error) {
	switch d, ok := tx.DecisionNamed(name); {
	case !ok:
		return d, fmt.Errorf("%w %q: `agenticmail approvals` lists what waits, and `agenticmail held` the mail among it", ErrNoDecision, name)
	case d.State != store.Undecided:
		return d, fmt.Errorf("%w %q any more (%s): `agenticmail approvals` lists what waits, and `agenticmail held` the mail among it", ErrNoDecision, name, d.Outcome)
	default:
		return d, nil
	}
}

// lastReviewed is the setting that changes whenever an admin decides. What
// is held after that is news again.
const lastReviewed = "last_reviewed"

// Decide closes an open decision, and does what its answer calls for.
func (o *Office) Decide(tx *store.Tx, d store.Decision, r Ruling) error {
	kind := o.kindOf(d)
	state, verb, act := store.Denied, kind.denied, kind.deny
	if r.Yes {
		state, verb, act = store.Approved, kind.approved, kind.approve
	}
	d.State, d.Outcome = state, verb+" by "+r.By
	if reason := strings.TrimSpace(r.Reason); reason != "" {
		d.Outcome += fmt.Sprintf(": %.1000s", reason)
	}
	work.Decide(tx, d, d.State, d.Outcome)
	if r.By == ByOperator || d.Kind != store.SenderDecision {
		tx.SetSetting(lastReviewed, fmt.Sprint(d.ID))
	}
	return act(tx, d)
}

// ExpireDecisions denies the decisions that nobody has answered in time.
func (o *Office) ExpireDecisions(tx *store.Tx) error {
	for _, d := range tx.ExpiredDecisions(batch) {
		kind := o.kindOf(d)
		d.State, d.Outcome = store.Expired, kind.denied+", since nobody answered in time"
		work.Decide(tx, d, d.State, d.Outcome)
		if err := kind.deny(tx, d); err != nil {
			return err
		}
	}
	return nil
}

// question is what the mail that asks for a decision shows.
type question struct {
	store.Decision
	// Held is the mail in question, To who would get it, and Reason why it is held.
	Held   store.Mail
	To     []string
	Reason string
	// With counts the other held mails that a yes lets through.
	With int
	// Last is set if the hourly limit allows the decider no further question.
	Last bool
}

// questionOn gathers what a person needs to know to decide.
func questionOn(tx *store.Tx, d store.Decision) question {
	q := question{Decision: d}
	q.Held, _ = tx.Mail(d.Mail)
	if hold, ok := HoldOf(tx, d); ok {
		q.To, q.Reason, q.With = []string{hold.Recipient}, hold.Reason, hold.With
		if d.Detail == "" {
			q.Detail = text("text only", contentsOf(&email.Mail{FullText: tx.Text(d.Mail)}))
		}
	}
	return q
}

// draft is the question's mail.
func (q question) draft(to, subject string) email.Draft {
	return verbatim(email.Draft{To: Addresses(to), Subject: subject}, text("question "+string(q.Kind), q))
}

// verbatim gives d a text that quotes other people, and so is not read as
// markdown, which could hide a part of it.
func verbatim(d email.Draft, body string) email.Draft {
	d.Text, d.HTML = body, strings.ReplaceAll(html.EscapeString(body), "\n", "<br>\n")
	return d
}

// askOperator mails the operator a decision's question, unless they have had
// one on the same topic today and decided nothing since.
func (o *Office) askOperator(tx *store.Tx, d store.Decision, topic string) error {
	if err := o.noteHold(tx, d); err != nil {
		return err
	}
	q := questionOn(tx, d)
	n := store.Notice{
		Once: strings.Join([]string{"held", topic, tx.Now().UTC().Format(time.DateOnly), tx.Setting(lastReviewed)}, " "),
		Kind: store.NoticeHeld, Account: d.Account, Subject: d.Summary, Text: text("decision notice", q),
	}
	if len(q.To) > 0 {
		n.Subject = "Mail to " + q.To[0] + " is held"
	}
	if !tx.AddNotice(&n) {
		return nil
	}
	m, err := o.sendNotice(tx, n, q.draft(store.Operator, n.Subject))
	tx.MarkAsked(d.ID, m.Thread)
	return err
}

// askNext mails the question of the oldest decision that was never announced,
// to where the operator has just written from. It reports whether there was one.
func (o *Office) askNext(tx *store.Tx, to string, strangers bool) (bool, error) {
	d, ok := tx.NextUnasked(strangers)
	if !ok {
		return false, nil
	}
	q := questionOn(tx, d)
	receipt, err := o.Send(tx, Sender{}, q.draft(to, d.Summary), Terms{})
	tx.MarkAsked(d.ID, receipt.Mail.Thread)
	return true, err
}
