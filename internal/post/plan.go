package post

import (
	"fmt"
	"time"

	"agenticmail/internal/email"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

// Plans is what the teams do with the answers to their plans. Each function gets a decision that has been closed.
type Plans struct {
	// Decided follows a yes, a no, or silence.
	Decided func(*store.Tx, *Office, store.Decision) error
	// Revised hands the lead a change.
	Revised func(tx *store.Tx, d store.Decision, change string) error
	// Stopped follows /stop, however the decision was closed. It gives the answer.
	Stopped func(tx *store.Tx, o *Office, d store.Decision, by string) (string, error)
}

// AskAboutPlan opens the decision on a plan, and mails the operator its question.
func (o *Office) AskAboutPlan(tx *store.Tx, d store.Decision) error {
	d.Kind, d.ExpiresAt = store.PlanDecision, tx.Now().Add(time.Duration(o.config.Get().Dispatcher.Patience))
	work.Ask(tx, &d)
	return o.askOperator(tx, d, d.Name())
}

// Revise closes the open decision on a plan, and sends the plan back to its
// lead. The next plan is a new decision, so no answer to this one can approve it.
func (o *Office) Revise(tx *store.Tx, d store.Decision, by, change string) error {
	if d.Kind != store.PlanDecision {
		return fmt.Errorf("only a team's plan can be revised, and %s is a decision on %s: approve or deny it", d.Name(), d.Kind)
	}
	work.Decide(tx, d, store.Withdrawn, "sent back by "+by+", and the revised plan comes as a new decision")
	return o.Plans.Revised(tx, d, change)
}

func (o *Office) planDecided(tx *store.Tx, d store.Decision) error { return o.Plans.Decided(tx, o, d) }

// answerPlan acts on an admin's reply to the question on a plan.
func (p *posting) answerPlan(d store.Decision) (email.Draft, error) {
	said, by := readPlanReply(p.text()), By(p.author().Name)
	if said == wordYes || said == wordNo {
		return p.decideByReply([]store.Decision{d}, reply{word: said})
	}
	var answer string
	refusal := p.tx.Attempt(func(tx *store.Tx) (err error) {
		switch {
		case said == wordStop:
			answer, err = p.Plans.Stopped(tx, p.Office, d, by)
		case d.State != store.Undecided:
			answer = text("decided before", d)
		case said == wordChange:
			answer, err = text("plan sent back", d), p.Revise(tx, d, by, p.text())
		default:
			answer = text("plan unclear", d)
		}
		return err
	})
	if refusal != nil {
		return explain(refusal)
	}
	return email.Draft{Text: answer}, nil
}
