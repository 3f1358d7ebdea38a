package post

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/email"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

// Hold is where a decision's mail is held.
type Hold struct {
	// Recipient is an account's name, or an outside address.
	Recipient, Reason string
	UID               int64
	// With counts the other held mails of the same burst, which pass or are dropped with it.
	With int
}

// HoldOf describes the held mail that a decision is about, if it is about any.
func HoldOf(tx *store.Tx, d store.Decision) (Hold, bool) {
	if d.Outgoing != 0 {
		out, ok := tx.Outgoing(d.Outgoing)
		return Hold{Recipient: out.Recipient, Reason: out.Reason}, ok
	}
	held, ok := tx.Delivery(d.Delivery)
	return Hold{held.Account, held.Reason, held.UID, len(work.Burst(tx, held)) - 1}, ok
}

// heldDecision drafts the decision on a mail that is held for a recipient.
func heldDecision(m store.Mail, recipient string) store.Decision {
	return store.Decision{
		Kind: store.MailDecision, Account: recipient, Thread: m.Thread, Mail: m.ID,
		Summary: fmt.Sprintf("Mail from %s to %s: %.200s", m.From, recipient, m.Subject),
	}
}

// holdDelivery opens the decision on a delivery that has just been held.
func (p *posting) holdDelivery(a arrival, held store.Delivery) store.Decision {
	d := heldDecision(p.mail, held.Account)
	d.Delivery = held.ID
	if a.stranger != "" && p.mayConfirm(a.account) {
		d.Kind, d.ExpiresAt = store.SenderDecision, p.tx.Now().Add(confirmWithin)
		d.Decider, _ = SplitTag(p.mail.From)
	}
	// Nobody is asked about a stranger's mail, so it is not stored a second time.
	if a.stranger == "" || a.colleague || d.Decider != "" {
		d.Detail = describe(p.Mail)
	}
	work.Ask(p.tx, &d)
	return d
}

// noteHold tells a person that their mail waits for the operator, unless they get
// the question itself. Outside, they may be an automatic responder, so there is
// one note for all that an agent holds of theirs, and none at the hourly cap.
func (o *Office) noteHold(tx *store.Tx, d store.Decision) error {
	held, _ := tx.Delivery(d.Delivery)
	r, asked := tx.Request(held.Request)
	if !asked || held.Answer || r.Counted || !r.Owed() {
		return nil
	}
	if !o.isOutside(r.AnswerTo) {
		if r.BegunBy() == store.Operator || r.Person == "" {
			return nil
		}
	} else if o.forwarding() && o.isOperatorEmail(r.AnswerTo) || tx.HoldNoted(r) ||
		tx.AnswersDue(r.AnswerTo, tx.Now().Add(-time.Hour)) >= o.config.Get().Dispatcher.MaxAnswersPerHour {
		return nil
	}
	if m, _ := tx.Mail(r.Mail); !m.Accepted {
		return o.Note(tx, r, text("colleague waits", r))
	}
	reason := "held reason"
	if account, _ := tx.Account(r.Account); barred(tx, account, r.Lineage) != "" {
		reason = "barred reason"
	} else if overOwnBudget(tx, r.BegunBy(), hosts.Usage{}) != "" {
		reason = "spent reason"
	}
	return o.NoteWait(tx, r, text(reason, r), held.Reason)
}

// These bound what a question quotes, in characters, and the HTML that is compared with the text, in bytes.
const (
	maxQuoted   = 16 << 10
	maxCompared = 128 << 10
)

// contents is what a question shows of a mail.
type contents struct {
	Text, HTML string
	Files      []string
	// Cut is set if the text or the HTML goes on.
	Cut bool
}

func contentsOf(m *email.Mail) contents {
	differing := email.DifferingHTML(m.FullText[:min(len(m.FullText), maxCompared)], m.HTML[:min(len(m.HTML), maxCompared)])
	c := contents{Text: fmt.Sprintf("%.*s", maxQuoted, m.FullText), HTML: fmt.Sprintf("%.*s", maxQuoted, differing)}
	c.Cut = c.Text != m.FullText || c.HTML != differing || len(m.HTML) > maxCompared
	for _, file := range m.Attachments {
		c.Files = append(c.Files, fmt.Sprintf("%q (%d bytes)", file.Name, len(file.Data)))
	}
	c.Text = strings.TrimSpace(c.Text)
	return c
}

// describe quotes all that a mail holds.
func describe(m *email.Mail) string { return text("contents", contentsOf(m)) }

// release lets held mail through.
func (o *Office) release(tx *store.Tx, d store.Decision) error {
	if out, ok := tx.Outgoing(d.Outgoing); ok {
		out.State, out.Reason = store.Pending, d.Outcome
		tx.SaveOutgoing(&out)
		o.addMemberAt(tx, out.Recipient, d.Thread)
		return nil
	}
	held, _, err := o.accept(tx, d)
	if err != nil {
		return err
	}
	work.Release(tx, held, d.Outcome)
	return o.actOnDelivery(tx, held)
}

// accept takes a decision's mail into its thread, as a trusted sender's would have been.
func (o *Office) accept(tx *store.Tx, d store.Decision) (store.Delivery, store.Mail, error) {
	held, _ := tx.Delivery(d.Delivery)
	m, _ := tx.Mail(d.Mail)
	if hasCopy(tx, held.Account, m) {
		return held, m, fmt.Errorf("%s has had another copy of this mail, and would answer twice: `agenticmail drop %s`", held.Account, d.Name())
	}
	tx.Accept(m.ID)
	tx.AddMessageIDs(ids(m), m.Thread)
	tx.AddMember(held.Account, m.Thread)
	if m.Outside {
		o.addNamed(tx, m)
	}
	if r, ok := tx.RequestOpenedBy(m.ID, held.Account); ok && r.Hops == 0 {
		thread, _ := tx.Thread(m.Thread)
		reopen(tx, &thread)
		tx.SaveThread(&thread)
	}
	return held, m, nil
}

// hasCopy reports whether a mail has reached an account by another way, as when
// one copy came without proof of its sender and the next with it.
func hasCopy(tx *store.Tx, account string, m store.Mail) bool {
	return slices.ContainsFunc(tx.Repeats(m), func(other store.Mail) bool {
		return slices.ContainsFunc(tx.DeliveriesOf(other.ID), func(d store.Delivery) bool { return d.Account == account && !d.Hidden })
	})
}

// drop refuses held mail for good. Its sender is told, unless they are a stranger who never heard that it waits.
func (o *Office) drop(tx *store.Tx, d store.Decision) error {
	if out, ok := tx.Outgoing(d.Outgoing); ok {
		out.State, out.Reason = store.Skipped, d.Outcome
		tx.SaveOutgoing(&out)
		return o.reportUndelivered(tx, out)
	}
	held, _ := tx.Delivery(d.Delivery)
	work.Drop(tx, held, d.Outcome)
	if r, ok := tx.Request(held.Request); ok && !held.Answer {
		return o.Abandon(tx, r, store.Dropped, Cause{Details: held.Reason + "; " + d.Outcome})
	}
	return nil
}
