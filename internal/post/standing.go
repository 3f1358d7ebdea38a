package post

import (
	"fmt"
	"slices"
	"strings"

	"agenticmail/internal/config"
	"agenticmail/internal/email"
	"agenticmail/internal/store"
)

// Agent finds the account that a schedule or a trigger is to mail.
func (o *Office) Agent(tx *store.Tx, name string) (store.Account, error) {
	account, err := o.Account(tx, name)
	if err == nil && account.Kind != store.Agent {
		err = fmt.Errorf("%s is a %s, and a schedule or a trigger mails an agent: `agenticmail account list` shows them", account.Name, account.Kind)
	}
	return account, err
}

// DeliveryAddress checks where the operator wants the answers to a schedule or a
// trigger, and spells it as mail does. Empty stands for their own inbox.
func (o *Office) DeliveryAddress(tx *store.Tx, address string) (string, error) {
	if address = strings.TrimSpace(address); address == "" {
		return "", nil
	}
	if strings.ContainsAny(address, "<>, \t") {
		return "", fmt.Errorf("%q is not one bare address: give one such as ada@example.com, or a person's account", address)
	}
	if account, _ := o.Account(tx, address); account.Kind == store.Agent {
		return "", fmt.Errorf("%s is an agent, and answers are delivered to a person: say in the text that the work is to be handed on", account.Name)
	}
	address = o.canonical([]string{address})[0]
	return address, o.reachable(tx, address)
}

// SendStanding mails an agent a standing instruction of the operator's, who is away.
// The answer goes to deliver or, if that is empty or out of reach, to their inbox.
// trigger is empty for a schedule. Strangers may have written a trigger's events,
// so its work has sessions and notebooks of its own.
func (o *Office) SendStanding(tx *store.Tx, agent, deliver, trigger string, d email.Draft) (Receipt, error) {
	if _, err := o.Agent(tx, agent); err != nil {
		return Receipt{}, err
	}
	terms := Terms{Presence: store.Away, trigger: trigger}
	if address, err := o.DeliveryAddress(tx, deliver); err == nil {
		terms.deliver = address
	}
	d.To = Addresses(agent)
	return o.Send(tx, Sender{Account: store.Operator}, d, terms)
}

// redirected reports whether the operator has chosen another address for a request's answer.
func (o *Office) redirected(r store.Request) bool {
	return r.Asker == o.Address(store.Operator) && r.AnswerTo != r.Asker
}

// lineBreaks are those that a model may see, beside the newline.
var lineBreaks = strings.NewReplacer("\u2028", "\n", "\u2029", "\n")

// Quote marks every line of a text as data, so that none can pass for the operator's words.
func Quote(data string) string { return quote(lineBreaks.Replace(data)) }

// Plain drafts a mail whose text is shown as it is, and not as markdown.
func Plain(subject, text string) email.Draft { return verbatim(email.Draft{Subject: subject}, text) }

// SenderFits reports whether an address fits a pattern, as on an allow list.
func SenderFits(pattern, address string) bool { return matches([]string{pattern}, address) }

// NoEvent says why a letter in a watched mailbox cannot set off a trigger of an
// agent's, whatever its filter. Its Recipients are its Addressees.
func (o *Office) NoEvent(tx *store.Tx, box config.Mailbox, l Letter, agent string) string {
	m := l.Mail
	sent, _ := trace(tx, m)
	ours := func(id string) bool { return sentByUs(tx, id) }
	asMachine := func(name string) bool {
		account, _ := tx.Account(name)
		return matches(account.Persona.AllowAutomated, m.From.Addr)
	}
	switch {
	case !o.isOutside(m.From.Addr), m.SentAs != "", m.Marks.Hops > 0, ours(m.MessageID):
		return "agenticmail wrote it"
	case sent.ID != 0, slices.ContainsFunc(trimReferences(m.References), ours), slices.Contains(l.Recipients, DaemonName):
		return "it replies to mail from here"
	case box.Account == "" && len(l.Recipients) > 0 && !slices.Contains(l.Recipients, agent):
		return "it is for " + l.Recipients[0]
	case m.Automated == "" && o.Welcome(tx, l) && !slices.ContainsFunc(l.Recipients, asMachine):
		return "it is a request from a person who may write to " + l.Recipients[0]
	default:
		return ""
	}
}
