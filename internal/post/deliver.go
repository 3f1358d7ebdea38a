package post

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"agenticmail/internal/email"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

// arrival is a mail as it stands with one local recipient.
type arrival struct {
	facts
	verdict
	account store.Account
	// request is the one that the mail opens if it wakes an agent.
	request store.Request
	// colleague is set for a stranger whom an accepted sender has put on the thread.
	colleague bool
}

func (a arrival) visible() bool { return a.stranger == "" && a.wake != store.Held }

// arriveAt gathers the facts for one recipient and applies the wake table.
func (p *posting) arriveAt(account store.Account) arrival {
	address := p.Address(account.Name)
	a := arrival{account: account, request: p.requestOf(account)}
	a.facts = facts{
		recipient: account.Name,
		person:    account.Kind == store.Person,
		stranger:  p.distrust(account),
		answers:   p.kind == email.KindAnswer && address == p.asker,
		note:      p.kind == email.KindNote,
		closed:    p.closes() || (p.thread.Closed && p.byAgent() && p.sender.Kind != store.Bridge),
		wakeList:  p.wakeList(),
		onlyCc:    slices.Contains(p.mail.Cc, address) && !slices.Contains(p.mail.To, address),
		wakeOnCc:  account.Persona.WakeOnCc,
	}
	if c := p.command(); c.Name != "" && account.Kind == store.Agent {
		p.tx.Exclusive() // it may look at any work
		// A command is for the agents in To, and spends no tokens.
		a.request.Command, a.request.Commit, a.wakeOnCc = c.Name, c.Argument, false
	}
	if a.answers && p.continues != 0 {
		asking, _ := p.tx.Request(p.continues)
		a.givenUp = asking.Outcome() != store.StillOpen && !asking.State.Succeeded()
	}
	// If the request needs no answer, the final message is sent as a note. It may still wake other agents.
	if p.outcome != store.StillOpen && slices.Contains(a.wakeList, account.Name) {
		a.note = false
	}
	if p.automated() && !matches(account.Persona.AllowAutomated, p.mail.From) {
		a.machine = p.Mail.Automated
	}
	if outsider := a.request.Outsider; p.Outside == nil && outsider != "" && a.request.Person == "" && !allows(account, outsider) {
		a.outsider = outsider
	}
	a.barred = barred(p.tx, account, a.request.Lineage)
	if a.stranger != "" && account.Kind == store.Agent && a.wanted() {
		if by, ok := p.colleagueOf(); ok {
			a.colleague, a.stranger = true, a.stranger+", but "+by+" put them on the thread"
		}
	}
	switch {
	case account.Kind != store.Agent || !a.wanted() || a.request.Command != "" && !p.Mail.Encrypted: // a responder may encrypt all that it sends
	case !a.answers:
		a.overBudget = p.overBudget(p.tx, account, a.request, p.thread)
	case p.Outside != nil:
		a.tooManyHops = p.overHops(p.marks.Hops)
	}
	a.verdict = decide(a.facts)
	return a
}

// automated reports whether this is machine mail. Agents mark theirs as such
// for other responders, but it is not machine mail to us.
func (p *posting) automated() bool {
	return p.Mail.Automated != "" && (!p.byAgent() || (p.Outside != nil && p.Mail.Bounce))
}

// wakeList gives the mail's wake list as account names.
func (p *posting) wakeList() []string {
	names := slices.Clone(p.marks.Wake)
	for i, entry := range names {
		if name, ok := p.Local(entry); ok {
			names[i] = name
		}
	}
	if slices.Contains(names, "all") {
		for _, address := range p.Recipients {
			name, _ := p.Local(address)
			names = append(names, name)
		}
	}
	return names
}

// requestOf drafts the request that the mail would make of an account.
func (p *posting) requestOf(account store.Account) store.Request {
	r := store.Request{
		Account: account.Name, Asker: p.mail.From, AnswerTo: p.answerTo(account), Folder: p.From.Folder, Parent: p.turn.Request,
		Lineage: p.lineage(), Counted: p.byAgent(), OutputSchema: cmp.Or(p.terms.OutputSchema, account.Persona.OutputSchema),
	}
	switch {
	case p.terms.NoAnswer, p.kind != "": // whoever else an answer wakes is only being kept informed
		r.Reply = store.ReplyUnwanted
	case r.Parent != 0:
		r.Reply = store.ReplyAwaited
	default:
		r.Reply = store.ReplyWanted
	}
	if c := p.terms.onBehalfOf; c != nil { // the work is that of whoever sent the command
		r.AnswerTo, r.Lineage, r.Commit = c.AnswerTo, c.Lineage, p.terms.commit
	}
	return r
}

// answerTo is where an account's answer to this mail goes.
func (p *posting) answerTo(account store.Account) string {
	from, persona := p.mail.From, account.Persona
	switch {
	case p.terms.deliver != "":
		return p.terms.deliver
	case p.From.Bridge != "":
		return p.Address(p.From.Bridge)
	case matches(persona.AllowAutomated, from) && (p.automated() || p.Outside != nil && !p.author().IsPerson() && !matches(persona.Allow, from)):
		return p.Address(store.Operator)
	case p.Outside != nil && len(p.Mail.ReplyTo) == 1 && sameMailbox(p.Mail.ReplyTo[0].Addr, from):
		// Reply-To is rarely signed, so it may choose only the sender's tag.
		return p.Mail.ReplyTo[0].Addr
	default:
		return from
	}
}

// lineage places the mail in the work that it grew from.
func (p *posting) lineage() store.Lineage {
	if p.Outside != nil || !p.byAgent() {
		l := store.Lineage{Root: p.mail.From + " " + p.mail.MessageID, Origin: p.mail.From, Hops: p.marks.Hops, Presence: p.terms.Presence, Trigger: p.terms.trigger}
		if p.Outside != nil {
			l.Presence, l.Outsider = store.Away, p.mail.From
		}
		if author := p.author(); author.IsPerson() {
			l = begunBy(l, author)
		}
		if p.terms.Token != "" {
			l.Outsider = TokenOutsider(l.Person, p.terms.Token)
		}
		return l
	}
	if cause, ok := p.tx.Request(cmp.Or(p.answering.ID, p.turn.Request)); ok {
		cause.Hops++
		return cause.Lineage
	}
	// A session, or an agent outside a turn, is its own root: until its user
	// types a prompt or, if someone may be watching, until the day ends.
	origin, _ := p.tx.Account(cmp.Or(p.From.Bridge, p.sender.Name))
	root := fmt.Sprint(origin.Name, " ", origin.PromptedAt.UnixMilli())
	if origin.Kind != store.Bridge || p.turn.ID == 0 {
		root += " " + p.tx.Now().UTC().Format(time.DateOnly)
	}
	return store.Lineage{Root: root, Origin: p.Address(origin.Name), Hops: max(1, p.marks.Hops)}
}

// deliver stores one arrival, with the request that it opens.
func (p *posting) deliver(a arrival) (store.Delivery, error) {
	d := store.Delivery{Account: a.account.Name, Mail: p.mail.ID, Wake: a.wake, Reason: a.reason, Hidden: !a.visible()}
	if a.account.Kind == store.Bridge && p.Address(a.account.Name) == p.asker {
		d.AskedFrom = p.answering.Folder
	}
	if delay := time.Duration(p.config.Get().Dispatcher.Coalesce); delay > 0 && d.Wake == store.Pending {
		d.NotBefore = p.tx.Now().Add(delay)
	}
	switch {
	case a.wanted() && a.answers:
		d.Request, d.Answer = p.continues, true
		work.Deliver(p.tx, &d)
		if p.Outside != nil && a.stranger == "" {
			// What the agent mails next counts on from here, or two installations could go on for ever.
			p.tx.RaiseHops(p.continues, p.marks.Hops)
		}
	case a.wanted() && a.account.Kind == store.Agent:
		a.request.Mail, a.request.Thread = p.mail.ID, p.mail.Thread
		a.request.Counted = a.request.Counted && a.stranger == ""
		work.Open(p.tx, &d, &a.request)
	default:
		work.Deliver(p.tx, &d)
	}
	if d.Wake != store.Held {
		return d, nil
	}
	decision := p.holdDelivery(a, d)
	if a.stranger != "" && !a.colleague || !a.wanted() {
		return d, nil
	}
	// A loop between agents is one piece of news, however many mails it holds.
	topic := d.Reason
	if a.colleague {
		topic = fmt.Sprint(p.mail.From, " in ", p.mail.Thread)
	} else if a.request.Counted {
		topic = a.request.Root
	}
	return d, p.askOperator(p.tx, decision, topic)
}
