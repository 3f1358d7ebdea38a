package post

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"agenticmail/internal/config"
	"agenticmail/internal/email"
	"agenticmail/internal/store"
)

// receiveReply posts outside mail to the daemon, if it is proved to be from the
// person whom the daemon wrote to. The secret reply address is such proof, and
// also says which mail is answered, whatever ids the reply cites.
func (o *Office) receiveReply(tx *store.Tx, box config.Mailbox, l Letter) error {
	m, proof := l.Mail, l.Outside
	if m.Automated != "" || m.Marks.Hops > 0 || proof.Failed {
		return nil
	}
	out, hasSecret := secretReply(tx, m)
	sent, sure := tx.Mail(out.Mail)
	if !hasSecret {
		sent, sure = trace(tx, m)
		var toAuthor bool
		if out, toAuthor = copyFor(tx, sent, m.From.Addr); !toAuthor {
			return nil
		}
	}
	if proof.Authenticated = sameMailbox(out.Recipient, m.From.Addr) && (hasSecret || proof.Authenticated); !proof.Authenticated {
		return o.askForProof(tx, sent, out.Recipient)
	}
	if sure {
		proof.repliesTo = sent
	}
	return o.postFrom(tx, box, l)
}

// askForProof tells the recipient of the daemon's mail that a reply in their name
// counted for nothing. Anyone may have sent that, so it says so only once.
func (o *Office) askForProof(tx *store.Tx, sent store.Mail, recipient string) error {
	if tx.DaemonMailsSince(sent.Thread, recipient, time.Time{}) > 1 {
		return nil
	}
	d := o.ReplyTo(tx, DaemonName, sent, false)
	d.To, d.Text = Addresses(recipient), text("unproved reply", nil)
	_, err := o.Send(tx, Sender{}, d, Terms{unproved: true})
	return err
}

// answerReply acts on a person's trusted mail to the daemon's own address, and
// answers it. The cap ends the exchange with a responder that does not mark its mail.
func (p *posting) answerReply() (string, error) {
	content, err := p.actOnReply()
	if err != nil || p.tx.DaemonMailsSince(p.mail.Thread, p.mail.From, p.tx.Now().Add(-time.Hour)) >= p.config.Get().Dispatcher.MaxAnswersPerHour {
		return "", err
	}
	d := p.ReplyTo(p.tx, DaemonName, p.mail, false)
	d.Subject, d.Text, d.Attachments = cmp.Or(content.Subject, d.Subject), content.Text, content.Attachments
	_, err = p.Send(p.tx, Sender{}, d, Terms{})
	return d.Text, err
}

// byAdmin reports whether the mail is provably an admin's, by whichever door.
func (p *posting) byAdmin() bool { return p.author().IsAdmin() }

// actOnReply does what a reply asks for, and gives the content of the answer.
func (p *posting) actOnReply() (email.Draft, error) {
	tx, said := p.tx, readReply(p.text())
	decisions := slices.DeleteFunc(tx.DecisionsAskedIn(p.mail.Thread), func(d store.Decision) bool {
		return !p.byAdmin() && (p.Outside == nil || !sameMailbox(d.Decider, p.mail.From))
	})
	notice, _ := tx.NoticeIn(p.mail.Thread)
	switch {
	case p.Mail.Encrypted:
		return email.Draft{Text: text("encrypted", nil)}, nil
	case p.byAdmin() && said.word == wordReview:
		return p.review()
	case len(decisions) > 0 && said.word != wordStatus && decisions[0].Kind == store.PlanDecision:
		return p.answerPlan(decisions[0])
	case len(decisions) > 0 && said.word != wordStatus:
		return p.decideByReply(decisions, said)
	case !p.byAdmin():
		return email.Draft{Text: text("not read", nil)}, nil
	case notice.IsTeamReport() && said.word != wordStatus:
		return email.Draft{Text: p.TeamReply(tx, notice, p.Mail)}, nil
	case said.word == wordRetry && notice.Turn != 0:
		return email.Draft{Text: p.retry(tx, notice.Turn, ByOperator)}, nil
	default:
		return email.Draft{Text: text("overview", struct {
			Asked, Paused, Failure bool
			Running                []store.Turn
			Waits                  []store.HostWait
			Decisions              int
		}{said.word == wordStatus, tx.Paused(), notice.Turn != 0, tx.BusyTurns(), tx.HostWaits(), tx.OpenDecisionCount()})}, nil
	}
}

// decideByReply answers the decisions that one question stood for.
func (p *posting) decideByReply(asked []store.Decision, said reply) (email.Draft, error) {
	open := slices.DeleteFunc(slices.Clone(asked), func(d store.Decision) bool { return d.State != store.Undecided })
	switch {
	case len(open) == 0:
		return email.Draft{Text: text("decided before", asked[0])}, nil
	case said.word != wordYes && said.word != wordNo:
		return email.Draft{Text: text("unclear", open[0])}, nil
	}
	ruling := Ruling{Yes: said.word == wordYes, By: p.mail.From, Reason: said.reason}
	if p.byAdmin() {
		ruling.By = By(p.author().Name)
	}
	refusal := p.tx.Attempt(func(tx *store.Tx) error {
		for _, d := range open {
			if err := p.Decide(tx, d, ruling); err != nil {
				return err
			}
		}
		return nil
	})
	switch {
	case refusal != nil:
		return explain(refusal)
	case open[0].Kind == store.SenderDecision && ruling.Yes:
		return p.confirmation(p.tx, open[0], p.mail.From), nil
	}
	closed, _ := p.tx.DecisionNamed(open[0].Name())
	var next bool
	var err error
	if p.byAdmin() {
		next, err = p.askNext(p.tx, p.mail.From, false)
	}
	return email.Draft{Text: text("decided", struct {
		store.Decision
		Next bool
	}{closed, next})}, err
}

// explain answers a reply that could not be acted on. If the store is away, the mail fails instead, and comes again.
func explain(refusal error) (email.Draft, error) {
	if errors.Is(refusal, store.ErrUnavailable) {
		return email.Draft{}, refusal
	}
	return email.Draft{Text: text("cannot", refusal)}, nil
}

// review mails the operator the next decision that was never announced, even on a stranger's mail.
func (p *posting) review() (email.Draft, error) {
	asked, err := p.askNext(p.tx, p.mail.From, true)
	return email.Draft{Text: text("review", struct {
		Asked bool
		Open  int
	}{asked, p.tx.OpenDecisionCount()})}, err
}
