package post

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agenticmail/internal/email"
	"agenticmail/internal/store"
)

// Letter is a whole mail as a door hands it in.
type Letter struct {
	// From is the account that the door authenticated; zero for outside mail.
	From Sender
	// Outside is set for mail from a watched mailbox.
	Outside *Proof
	// Recipients are the envelope's: names or addresses.
	Recipients []string
	Raw        []byte
	Mail       *email.Mail
	// threadID is the mail's thread, if that is known without its ids.
	threadID int64
}

// Proof is what a watched mailbox could establish about a sender.
type Proof struct {
	Authenticated bool
	// Failed is set if a check spoke against the sender.
	Failed bool
	// Why says what was wrong, if the sender is not authenticated.
	Why string
	// Invited names the accounts whose secret address for this sender the mail used.
	Invited []string
	// repliesTo is the mail of ours that this one answers, if its ids do not tell.
	repliesTo store.Mail
}

// ErrTurnOver refuses mail from a turn that has ended or lost its lease.
var ErrTurnOver = errors.New("this turn has ended, so it can send no more mail")

// previewLength is in characters.
const previewLength = 300

// Post takes in a mail. If any recipient cannot be reached, nothing is stored.
func (o *Office) Post(tx *store.Tx, l Letter) (Receipt, error) {
	p, err := o.prepare(tx, l, Terms{})
	if err != nil {
		return Receipt{}, err
	}
	p.relate()
	return p.commit()
}

// posting is one mail on its way through the office.
type posting struct {
	*Office
	Letter
	tx    *store.Tx
	terms Terms

	// sender and turn are zero where there is none.
	sender store.Account
	turn   store.Turn
	// marks are the mail's, if its sender is authenticated.
	marks email.Marks
	mail  store.Mail
	// cited are the stored mails that this one replies to.
	cited  []store.Mail
	thread store.Thread
	// composed is set for a mail that the office has written from a draft, under a new id.
	composed bool
	relation
}

func (o *Office) prepare(tx *store.Tx, l Letter, terms Terms) (*posting, error) {
	p := &posting{Office: o, Letter: l, tx: tx, terms: terms}
	if err := p.identify(); err != nil {
		return nil, err
	}
	p.Recipients = o.canonical(l.Recipients)
	switch n := len(p.Recipients); {
	case n == 0:
		return nil, errors.New("the mail has no recipient")
	case n > email.MaxRecipients:
		return nil, fmt.Errorf("the mail has %d recipients, and the limit is %d: send it in parts", n, email.MaxRecipients)
	}
	for _, address := range p.Recipients {
		if o.IsDaemon(address) && (p.Outside != nil || p.sender.Kind == store.Person) {
			continue
		}
		if err := o.reachable(tx, address); err != nil {
			return nil, err
		}
	}
	m := l.Mail
	p.mail = store.Mail{
		MessageID: m.MessageID, InReplyTo: m.InReplyTo, References: trimReferences(m.References),
		From: m.From.Addr, Account: p.sender.Name, To: o.Distinct(m.To), Cc: o.Distinct(m.Cc),
		Subject: m.Subject, Digest: m.Digest,
		Outside: l.Outside != nil, Turn: p.turn.ID, Request: p.turn.Request,
	}
	if p.sender.Name != "" {
		p.mail.From = o.Address(p.sender.Name)
	}
	if p.mail.MessageID == "" {
		p.mail.MessageID = o.inventID(l)
	}
	p.lockThread(l.threadID)
	return p, nil
}

// identify looks up the sender, and decides whether the mail's marks count.
func (p *posting) identify() error {
	if proof := p.Outside; proof == nil || proof.Authenticated || len(proof.Invited) > 0 {
		p.marks = p.Mail.Marks
	}
	if p.From.Turn != 0 {
		if p.turn, _ = p.tx.Turn(p.From.Turn); p.turn.State != store.TurnRunning {
			return ErrTurnOver
		}
	}
	if p.From.Account == "" {
		return nil
	}
	var err error
	p.sender, err = p.Account(p.tx, p.From.Account)
	return err
}

// inventID names a mail that came without an id. A mailbox may hand in the
// same mail twice, so there the name follows from its first bytes.
func (o *Office) inventID(l Letter) string {
	if l.Outside == nil {
		return email.NewMessageID(o.config.Get().Domain)
	}
	return fmt.Sprintf("%.16x@%s", sha256.Sum256(l.Raw[:min(len(l.Raw), email.MaxHeader)]), o.config.Get().Domain)
}

// byAgent reports whether a model wrote the mail: one of our agents, a
// bridge's session, or another installation's agent.
func (p *posting) byAgent() bool {
	if p.Outside != nil {
		return p.marks.Hops > 0
	}
	return p.sender.Kind == store.Agent || p.sender.Kind == store.Bridge
}

// byPerson reports whether a person typed the mail, if its sender is who it says.
// A schedule writes in the operator's name.
func (p *posting) byPerson() bool {
	if p.Mail.Automated != "" || p.Mail.Marks.Hops > 0 {
		return false
	}
	return p.Outside != nil || p.sender.IsPerson() && p.From == Sender{Account: p.sender.Name} && p.terms.Presence != store.Away
}

// commit stores the mail, its deliveries, and its effects on threads and requests.
func (p *posting) commit() (Receipt, error) {
	var arrivals []arrival
	var outside []string
	toDaemon := false
	for _, address := range p.newRecipients() {
		switch account, err := p.Account(p.tx, address); {
		case err == nil:
			arrivals = append(arrivals, p.arriveAt(account))
		case p.IsDaemon(address):
			toDaemon = p.byPerson() && (p.Outside == nil || p.Outside.Authenticated)
		case p.Outside == nil:
			outside = append(outside, address)
		}
	}
	if len(arrivals)+len(outside) == 0 && !toDaemon {
		return Receipt{}, nil
	}

	p.mail.Kind = p.kind
	p.mail.Accepted = p.Outside == nil || toDaemon || slices.ContainsFunc(arrivals, func(a arrival) bool { return a.stranger == "" })
	p.joinThread(len(outside) > 0 || toDaemon || slices.ContainsFunc(arrivals, arrival.visible))
	p.mail.Preview = fmt.Sprintf("%.*s", previewLength, p.text())
	p.tx.AddMail(&p.mail, p.Raw, storedText(p.mail, p.text()))
	if p.composed && p.sender.Name != "" {
		p.tx.KeepSent(p.sender.Name, p.mail.ID)
	}

	receipt := Receipt{Mail: p.mail}
	for _, a := range arrivals {
		d, err := p.deliver(a)
		if err != nil {
			return Receipt{}, err
		}
		receipt.Deliveries = append(receipt.Deliveries, d)
	}
	for _, address := range outside {
		out, err := p.queue(address)
		if err != nil {
			return Receipt{}, err
		}
		receipt.Outgoing = append(receipt.Outgoing, out)
	}
	p.addMembers(receipt)
	if slices.ContainsFunc(arrivals, p.forwards) {
		p.forward(p.tx, p.mail)
	}
	p.settleRequest()
	err := p.followUp(&receipt, toDaemon)
	return receipt, err
}

// followUp does what the daemon itself has to do about a stored mail: obey a
// command, act on a reply to its own address, or ask who sent it.
func (p *posting) followUp(receipt *Receipt, toDaemon bool) (err error) {
	for _, d := range receipt.Deliveries {
		if err := p.actOnDelivery(p.tx, d); err != nil {
			return err
		}
	}
	switch {
	case toDaemon:
		receipt.Answer, err = p.answerReply()
	case p.Outside != nil && !p.Outside.Authenticated:
		err = p.askSender(p.tx, p.mail.ID)
	}
	return err
}

// text is the sender's own words. Whatever an agent quotes is among them.
func (p *posting) text() string {
	if p.byAgent() {
		return p.Mail.FullText
	}
	return p.Mail.Text
}

// newRecipients leaves out the recipients that have this mail already, and all of
// them if it is our own coming back, or has been deleted.
func (p *posting) newRecipients() []string {
	if p.composed {
		return p.Recipients
	}
	if p.Outside != nil && sentByUs(p.tx, p.mail.MessageID) || p.mail.Digest != "" && p.tx.WasPurged(p.mail) {
		return nil
	}
	recipients := p.Recipients
	for _, earlier := range p.tx.Repeats(p.mail) {
		if earlier.Accepted {
			recipients = without(recipients, p.Address(DaemonName))
		}
		for _, d := range p.tx.DeliveriesOf(earlier.ID) {
			// A forgery that came first must not keep the real mail out.
			if account, _ := p.tx.Account(d.Account); earlier.Accepted || p.distrust(account) != "" {
				recipients = without(recipients, p.Address(d.Account))
			}
		}
		for _, out := range p.tx.OutgoingOf(earlier.ID) {
			recipients = without(recipients, out.Recipient)
		}
	}
	return recipients
}

// sentByUs reports whether an id is that of a mail which began here.
func sentByUs(tx *store.Tx, messageID string) bool {
	return slices.ContainsFunc(tx.MailsByMessageID(messageID), func(m store.Mail) bool { return !m.Outside })
}

func without(addresses []string, unwanted ...string) []string {
	return slices.DeleteFunc(slices.Clone(addresses), func(a string) bool { return slices.Contains(unwanted, a) })
}

func bare(addresses []email.Address) []string {
	out := make([]string, len(addresses))
	for i, a := range addresses {
		out[i] = a.Addr
	}
	return out
}

// distrust says why an account does not take this mail's sender at their word.
func (p *posting) distrust(a store.Account) string {
	switch proof := p.Outside; {
	case proof == nil, slices.Contains(proof.Invited, a.Name):
		return ""
	case !proof.Authenticated:
		return "the sender is not authenticated: " + strings.TrimSuffix(cmp.Or(proof.Why, "nothing vouches for the From address"), ".")
	case p.author().IsPerson(), allows(a, p.mail.From):
		return ""
	default:
		return "the sender is not on " + a.Name + "'s allow list"
	}
}
