package post

import (
	"slices"

	"agenticmail/internal/store"
)

// queue puts the mail in the outgoing queue for one outside address.
func (p *posting) queue(address string) (store.Outgoing, error) {
	out := store.Outgoing{Mail: p.mail.ID, Recipient: address, State: store.Pending, Reason: "waiting to be sent"}
	if p.mayWriteTo(address) {
		p.tx.SaveOutgoing(&out)
		return out, nil
	}
	out.State = store.Held
	out.Reason = address + " is not on " + p.sender.Name + "'s allow list, and no accepted sender put it on the thread"
	p.tx.SaveOutgoing(&out)
	return out, p.reportHeldOutgoing(p.tx, out, p.mail)
}

// mayWriteTo reports whether the sender may mail an outside address unreviewed.
func (p *posting) mayWriteTo(address string) bool {
	if !p.byAgent() || address == p.Config().OperatorEmail || matches(p.sender.Persona.Allow, address) {
		return true
	}
	return slices.ContainsFunc(p.tx.ThreadMails(p.mail.Thread), func(m store.Mail) bool {
		named := sameMailbox(m.From, address) || slices.Contains(m.To, address) || slices.Contains(m.Cc, address)
		if !named || m.Outside {
			return named && m.Accepted
		}
		author, _ := p.tx.Account(m.Account)
		return author.Kind == store.Person
	})
}
