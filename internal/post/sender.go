package post

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"agenticmail/internal/email"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

// Anyone can cause a question by forging a From, so their number is bounded.
const (
	// questionsPerHour is for one address. allQuestionsPerHour does not hold back the operator's.
	questionsPerHour    = 3
	allQuestionsPerHour = 30
	// askWithin is how long a mail waits for its question, and confirmWithin for the answer.
	askWithin     = 24 * time.Hour
	confirmWithin = 7 * 24 * time.Hour
	// maxListed bounds the secret addresses in one mail.
	maxListed = 20
)

// mayConfirm reports whether all that keeps a mail from an account is that
// nothing shows who sent it, so that its claimed sender can be asked.
func (p *posting) mayConfirm(a store.Account) bool {
	if p.Outside.Authenticated || p.Outside.Failed || !p.byPerson() || p.reachable(p.tx, p.mail.From) != nil {
		return false
	}
	person, known := p.PersonAt(p.tx, p.mail.From)
	if barred(p.tx, a, claimed(person, p.mail.From)) != "" {
		return false
	}
	// A pattern that leaves the domain open would let a forger choose whom we mail.
	named := slices.DeleteFunc(slices.Clone(a.Persona.Allow), func(pattern string) bool {
		return strings.ContainsAny(pattern[strings.LastIndexByte(pattern, '@')+1:], "*?[")
	})
	return known || matches(named, p.mail.From)
}

// claimed is whose work a mail from an address would be, were it proved. person is zero if none has the address.
func claimed(person store.Account, address string) store.Lineage {
	if person.IsPerson() {
		return begunBy(store.Lineage{}, person)
	}
	return store.Lineage{Outsider: address}
}

// askSender asks the claimed sender of a held mail whether they sent it, once
// for all its recipients, unless they have had their questions for this hour.
func (o *Office) askSender(tx *store.Tx, mail int64) error {
	decisions := slices.DeleteFunc(tx.OpenDecisionsOn(mail), func(d store.Decision) bool { return d.Kind != store.SenderDecision })
	if len(decisions) == 0 {
		return nil
	}
	q := questionOn(tx, decisions[0])
	one, all := tx.QuestionsSince(q.Decider, tx.Now().Add(-time.Hour))
	if one >= questionsPerHour || all >= allQuestionsPerHour && !o.isOperatorEmail(q.Held.From) || o.reachable(tx, q.Held.From) != nil {
		return nil //nolint:nilerr // the mail stays held, and the operator can still decide
	}
	for _, d := range decisions[1:] {
		q.To = append(q.To, d.Account)
	}
	q.Last = one == questionsPerHour-1
	receipt, err := o.Send(tx, Sender{}, q.draft(q.Held.From, text("sender subject", q)), Terms{unproved: true})
	for _, d := range decisions {
		tx.MarkAsked(d.ID, receipt.Mail.Thread)
	}
	return err
}

// AskWaitingSenders sends the questions that the hourly limit held back.
func (o *Office) AskWaitingSenders(tx *store.Tx) error {
	for _, d := range tx.UnaskedSenders(tx.Now().Add(-askWithin), batch) {
		if err := o.askSender(tx, d.Mail); err != nil {
			return err
		}
	}
	return nil
}

// confirm treats a held mail as if it had come with proof, and gives its sender
// a secret address, which every later mail to them carries.
func (o *Office) confirm(tx *store.Tx, d store.Decision) error {
	held, m, err := o.accept(tx, d)
	if err != nil {
		return err
	}
	person, known := o.PersonAt(tx, m.From)
	account, _ := tx.Account(held.Account)
	if !known && !allows(account, m.From) {
		return fmt.Errorf("%s is no longer on %s's allow list", m.From, account.Name)
	}
	if why := barred(tx, account, claimed(person, m.From)); why != "" {
		return errors.New(why)
	}
	tx.AddMember(person.Name, m.Thread)
	HandOutSecret(tx, held.Account, d.Decider)
	work.Confirm(tx, held, claimed(person, m.From), d.Outcome)
	return o.actOnDelivery(tx, held)
}

// contact is an agent's secret address for one sender.
type contact struct{ Name, Address string }

// confirmation tells a sender who has confirmed a mail which addresses to write to from now on.
func (o *Office) confirmation(tx *store.Tx, d store.Decision, from string) email.Draft {
	contacts := []contact{{d.Account, o.AddressFor(tx, d.Account, d.Decider)}}
	person, known := o.PersonAt(tx, from)
	for a := range tx.EachAccount() {
		if len(contacts) == maxListed {
			break
		}
		if a.Kind == store.Agent && !a.Temporary && a.Name != d.Account &&
			(known || matches(a.Persona.Allow, from)) && barred(tx, a, claimed(person, from)) == "" && o.AddressFor(tx, a.Name, "") != "" {
			HandOutSecret(tx, a.Name, d.Decider)
			contacts = append(contacts, contact{a.Name, o.AddressFor(tx, a.Name, d.Decider)})
		}
	}
	cards := strings.ReplaceAll(text("cards", contacts)+"\n", "\n", "\r\n")
	return email.Draft{
		Subject:     "Your address for " + d.Account, // to be found again later
		Text:        text("confirmed", contacts),
		Attachments: []email.Attachment{{Name: "agents.vcf", ContentType: "text/vcard", Data: []byte(cards)}},
	}
}
