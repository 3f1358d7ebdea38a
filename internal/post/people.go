package post

import (
	"fmt"
	"slices"
	"strings"

	"agenticmail/internal/email"
	"agenticmail/internal/store"
)

// PersonAt finds the person whose outside address this is. As on an allow list, a plus-tag makes no difference.
func (o *Office) PersonAt(tx *store.Tx, address string) (store.Account, bool) {
	if o.isOperatorEmail(address) {
		return tx.Account(store.Operator)
	}
	person, ok := tx.PersonAt(address)
	if base, _ := SplitTag(address); !ok && base != address {
		return tx.PersonAt(base)
	}
	return person, ok
}

// author gives the person whose mail this provably is, by whichever door. It is zero if there is none.
func (p *posting) author() store.Account {
	switch proof := p.Outside; {
	case proof == nil && p.sender.IsPerson():
		return p.sender
	case proof != nil && (proof.Authenticated || len(proof.Invited) > 0):
		person, _ := p.PersonAt(p.tx, p.mail.From)
		return person
	default:
		return store.Account{}
	}
}

// begunBy makes some work a person's.
func begunBy(l store.Lineage, person store.Account) store.Lineage {
	if l.Person, l.Outsider = person.Name, person.Name; person.IsAdmin() {
		l.Outsider = ""
	}
	return l
}

// TokenOutsider is the Outsider of the work that a token for one agent begins.
// It keeps that apart from its owner's other work.
func TokenOutsider(owner, token string) string { return owner + " with the token " + token }

// barred says why some work may not wake an account, if its only_for is against
// it. A bridge, a job and a team's member work in an admin's own session or folder.
func barred(tx *store.Tx, a store.Account, l store.Lineage) string {
	only := a.Persona.OnlyFor
	if l.Outsider == "" || l.Person != "" && slices.Contains(only, l.Person) {
		return ""
	}
	person, _ := tx.Account(l.Person)
	switch {
	case len(only) > 0 && !person.IsAdmin():
		return fmt.Sprintf("%s began this work, and %s works only for %s and the admins (only_for)", l.Outsider, a.Name, strings.Join(only, ", "))
	case l.Person != "" && (a.Kind == store.Bridge || a.Temporary):
		return fmt.Sprintf("%s began this work, and %s works only for the admins", l.Outsider, a.Name)
	default:
		return ""
	}
}

// addMembers puts in a thread the people whom an accepted mail is from, to, or written for.
func (p *posting) addMembers(receipt Receipt) {
	if !p.mail.Accepted {
		return
	}
	names := []string{p.lineage().Person}
	for _, d := range receipt.Deliveries {
		if !d.Hidden {
			names = append(names, d.Account)
		}
	}
	for _, name := range without(names, "", store.Operator) {
		p.tx.AddMember(name, p.mail.Thread)
	}
	if p.Outside != nil {
		p.addNamed(p.tx, p.mail)
	}
}

// addNamed puts in its thread the people whose outside addresses an accepted outside mail went to.
func (o *Office) addNamed(tx *store.Tx, m store.Mail) {
	named := slices.Concat(m.To, m.Cc)
	for _, address := range named[:min(len(named), email.MaxRecipients)] {
		o.addMemberAt(tx, address, m.Thread)
	}
}

func (o *Office) addMemberAt(tx *store.Tx, address string, thread int64) {
	if !o.isOutside(address) {
		return
	}
	if person, ok := o.PersonAt(tx, address); ok {
		tx.AddMember(person.Name, thread)
	}
}

// introducer gives the accepted sender who put an outside address on the mail's thread, if one did.
func (p *posting) introducer(address string) (string, bool) {
	if p.thread.ID == 0 {
		return "", false
	}
	for _, m := range p.tx.ThreadMails(p.thread.ID) {
		if !sameMailbox(m.From, address) && !slices.Contains(m.To, address) && !slices.Contains(m.Cc, address) {
			continue
		}
		if author, _ := p.tx.Account(m.Account); m.Outside && m.Accepted || author.Kind == store.Person {
			return m.From, true
		}
	}
	return "", false
}

// colleagueOf gives whoever put the mail's sender on its thread, if the sender is proved and is a person.
func (p *posting) colleagueOf() (string, bool) {
	if p.Outside == nil || !p.Outside.Authenticated || !p.byPerson() {
		return "", false
	}
	by, ok := p.introducer(p.mail.From)
	return by, ok && !sameMailbox(by, p.mail.From)
}
