package post

import (
	"fmt"
	"slices"

	"agenticmail/internal/config"
	"agenticmail/internal/email"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

// queue puts the mail in the outgoing queue for one outside address, or holds it.
func (p *posting) queue(address string) (store.Outgoing, error) {
	if p.mayWriteTo(address) {
		return p.enqueue(p.tx, p.mail, address, p.terms.unproved), nil
	}
	out := p.outgoing(p.tx, p.mail, address)
	out.State = store.Held
	out.Reason = address + " is not on " + p.sender.Name + "'s allow list, and no accepted sender put it on the thread"
	p.tx.SaveOutgoing(&out)

	decision := heldDecision(p.mail, address)
	decision.Account, decision.Outgoing, decision.Detail = p.mail.Account, out.ID, describe(p.Mail)
	work.Ask(p.tx, &decision)
	return out, p.askOperator(p.tx, decision, fmt.Sprint("from ", p.mail.Account, " in ", p.mail.Request))
}

// enqueue queues a mail, with whatever secret its recipient needs to reply.
// unproved says that their mail is known to come with no proof.
func (o *Office) enqueue(tx *store.Tx, m store.Mail, address string, unproved bool) store.Outgoing {
	out := o.outgoing(tx, m, address)
	sender, _ := SplitTag(address)
	unproved = unproved || tx.Confirmed(sender)
	switch {
	case m.Account != "" && unproved:
		HandOutSecret(tx, m.Account, sender)
	case m.Account == "" && (unproved || o.takesTags(out.Mailbox)):
		out.Secret = newSecret()
	}
	tx.SaveOutgoing(&out)
	o.addMemberAt(tx, address, m.Thread)
	return out
}

// takesTags reports whether a mailbox is known to get the mail to its
// plus-addresses. One that serves a single account need not.
func (o *Office) takesTags(mailbox string) bool {
	return slices.ContainsFunc(o.config.Get().Mailboxes, func(b config.Mailbox) bool { return b.Address == mailbox && b.Account == "" })
}

func (o *Office) outgoing(tx *store.Tx, m store.Mail, address string) store.Outgoing {
	box := o.MailboxFor(m.Account, tx.MailboxOfThread(m.Thread))
	return store.Outgoing{Mail: m.ID, Recipient: address, Mailbox: box.Address, State: store.Pending, Reason: "waiting to be sent"}
}

// mayWriteTo reports whether the sender may mail an outside address unreviewed.
func (p *posting) mayWriteTo(address string) bool {
	if !p.byAgent() || address == p.config.Get().OperatorEmail || matches(p.sender.Persona.Allow, address) {
		return true
	}
	if person, ok := p.PersonAt(p.tx, address); ok && (p.lineage().Outsider == "" || p.lineage().Person == person.Name) {
		return true
	}
	_, introduced := p.introducer(address)
	return introduced || p.redirected(p.answering) && address == p.answering.AnswerTo
}

// MailboxFor chooses the mailbox for an account's mail: the preferred one if
// replies to it reach the account, else its own, else a shared one, else the
// first. It is zero if there is none.
func (o *Office) MailboxFor(account, preferred string) config.Mailbox {
	boxes := o.config.Get().Mailboxes
	for _, fits := range []func(config.Mailbox) bool{
		func(b config.Mailbox) bool { return b.Address == preferred && addressAt(b, account) != "" },
		func(b config.Mailbox) bool { return b.Account == account },
		func(b config.Mailbox) bool { return b.Account == "" },
		func(config.Mailbox) bool { return true },
	} {
		if i := slices.IndexFunc(boxes, fits); i >= 0 {
			return boxes[i]
		}
	}
	return config.Mailbox{}
}

// Queued lists the mail that waits to go through a mailbox, oldest first. The
// first mailbox takes over from any that has left the config.
func (o *Office) Queued(tx *store.Tx, mailbox string) []store.Outgoing {
	boxes := o.config.Get().Mailboxes
	return slices.DeleteFunc(tx.OutgoingIn(store.Pending), func(out store.Outgoing) bool {
		i := slices.IndexFunc(boxes, func(b config.Mailbox) bool { return b.Address == out.Mailbox })
		return len(boxes) == 0 || boxes[max(i, 0)].Address != mailbox
	})
}

// Outward says how queued mail looks to its recipient. Its ReplyTo may hold a
// secret that is theirs alone, so only recipients with the same one share a copy.
func (o *Office) Outward(tx *store.Tx, box config.Mailbox, out store.Outgoing) email.Outward {
	m, _ := tx.Mail(out.Mail)
	public := map[string]string{}
	for _, address := range slices.Concat(m.To, m.Cc) {
		if a, err := o.Account(tx, address); err == nil {
			public[a.Name] = addressAt(o.MailboxFor(a.Name, box.Address), a.Name)
		}
	}
	replyTo := replyAddress(tx, box, m.Account, out.Recipient)
	if out.Secret != "" {
		replyTo = withTag(box.Address, DaemonName+"+"+out.Secret)
	}
	shown := out.Recipient
	if sameMailbox(out.Recipient, box.Address) && replyTo != "" {
		shown = replyTo // on mail from one's own address, clients reply to To
	}
	own := map[string]string{out.Recipient: shown}
	if o.isOperatorEmail(out.Recipient) && !slices.Contains(slices.Concat(m.To, m.Cc), out.Recipient) {
		own[o.Address(store.Operator)] = shown // a forwarded copy
	}
	return email.Outward{
		// The reply to an answer finds its thread by the mail that was answered.
		MessageID: m.MessageID, Cited: m.Kind == "",
		From: box.Address, ReplyTo: replyTo, Copy: own,
		Public: func(address string) string {
			if name, local := o.Local(address); local {
				return public[name]
			}
			return address
		},
	}
}

// GiveUpOn records that queued mail will never reach its recipient, and tells
// its sender. No turn shows an agent that report, so the operator hears too.
func (o *Office) GiveUpOn(tx *store.Tx, out store.Outgoing, why string) error {
	out.State, out.Reason = store.Failed, why
	tx.SaveOutgoing(&out)
	m, _ := tx.Mail(out.Mail)
	if author, _ := tx.Account(m.Account); author.Kind == store.Agent {
		err := o.Tell(tx, store.Notice{
			Once: fmt.Sprint("unsent ", out.ID), Kind: store.NoticeFailed, Account: m.Account, About: m.ID, Subject: "Mail to " + out.Recipient + " was not delivered",
			Text: text("unsent", mailReport{From: m.Account, To: out.Recipient, Subject: m.Subject, Reason: why}),
		})
		if err != nil {
			return err
		}
	}
	return o.reportUndelivered(tx, out)
}

// reportUndelivered tells the sender of outgoing mail that it will not arrive. The
// report wakes nobody, so an agent cannot loop on it.
func (o *Office) reportUndelivered(tx *store.Tx, out store.Outgoing) error {
	m, _ := tx.Mail(out.Mail)
	if _, ok := tx.Account(m.Account); !ok {
		return nil
	}
	d := o.ReplyTo(tx, DaemonName, m, false)
	d.Text, d.Marks.Wake = text("undelivered", out), []string{}
	_, err := o.Send(tx, Sender{}, d, Terms{})
	return err
}
