package post

import (
	"cmp"
	"errors"
	"slices"

	"agenticmail/internal/email"
	"agenticmail/internal/store"
	"agenticmail/internal/text/term"
)

// ErrAnswered refuses a second answer from the same turn.
var ErrAnswered = errors.New("this request is already answered; send a new mail if there is more to say")

// Send composes a mail from a local account and posts it. It sets the draft's
// From, Date and id, and takes account names as addresses. A reply to a
// request's mail is that request's answer, or a note on it if the draft is
// marked as one or the request has to stay open. Unless its text is short, the
// draft has been through Prepare.
func (o *Office) Send(tx *store.Tx, from Sender, d email.Draft, terms Terms) (Receipt, error) {
	p, err := o.draft(tx, 0, from, &d, terms)
	if err != nil {
		return Receipt{}, err
	}
	for _, name := range d.Marks.Wake {
		// An outside recipient may have agents that we do not know.
		if _, err := o.Account(tx, name); err != nil && name != "all" && !slices.ContainsFunc(p.Recipients, o.isOutside) {
			return Receipt{}, err
		}
	}
	p.relate()
	if p.outcome != store.StillOpen {
		if p.turnAnswered(p.answering) {
			return Receipt{}, ErrAnswered
		}
		if schema := p.answering.OutputSchema; schema != "" && schema != terms.Fits {
			return Receipt{}, UncheckedError{schema}
		}
	}
	return p.compose(d)
}

// draft completes d, and prepares it for posting in a thread before it has any bytes. With a thread of 0, its ids decide.
func (o *Office) draft(tx *store.Tx, thread int64, from Sender, d *email.Draft, terms Terms) (*posting, error) {
	name := cmp.Or(from.Account, DaemonName)
	d.From = email.Address{Name: name, Addr: o.Address(name)}
	d.MessageID, d.Date = email.NewMessageID(o.config.Get().Domain), tx.Now()
	to := o.Distinct(d.To)
	d.To, d.Cc = Addresses(to...), Addresses(without(o.Distinct(d.Cc), to...)...)
	if d.Content == nil {
		if err := d.EncodeQuickly(); err != nil {
			return nil, err
		}
	}
	if d.InReplyTo != "" && !slices.Contains(d.References, d.InReplyTo) {
		d.References = append(slices.Clone(d.References), d.InReplyTo)
	}
	return o.prepare(tx, Letter{
		From:       from,
		threadID:   thread,
		Recipients: bare(slices.Concat(d.To, d.Cc)),
		Mail: &email.Mail{
			MessageID: d.MessageID, InReplyTo: d.InReplyTo, References: d.References,
			From: d.From, To: d.To, Cc: d.Cc, Subject: d.Subject, Marks: d.Marks, Text: d.Content.Text, FullText: d.Content.Text,
			HTML: d.Content.HTML, Attachments: d.Content.Attachments,
		},
	}, terms)
}

// compose writes the draft with the headers that carry our rules to other
// installations, posts it, and keeps the sender a copy.
func (p *posting) compose(d email.Draft) (Receipt, error) {
	d.Marks.Kind = p.kind
	if p.byAgent() {
		d.Marks.Hops = p.lineage().Hops
	}
	if p.sender.Kind != store.Person {
		d.AutoSubmitted = "auto-generated"
		if p.kind != "" {
			d.AutoSubmitted = "auto-replied"
		}
	}
	var err error
	if p.Raw, err = email.Compose(d); err != nil {
		return Receipt{}, err
	}
	p.composed = true
	return p.commit()
}

// Addresses turns names or bare addresses into a draft's recipients.
func Addresses(addresses ...string) []email.Address {
	out := make([]email.Address, len(addresses))
	for i, address := range addresses {
		out[i].Addr = address
	}
	return out
}

// ReplyTo starts an account's reply to a mail: the sender in To and, if all,
// the other recipients that can be reached in Cc, but never the account itself.
func (o *Office) ReplyTo(tx *store.Tx, account string, m store.Mail, all bool) email.Draft {
	self, to := o.Address(account), []string{m.From}
	if r, ok := tx.RequestOpenedBy(m.ID, account); ok {
		to = []string{r.AnswerTo}
		// An answer that is turned away from an outside sender leaves their Cc out too.
		// So does the answer to a blind copy, which may be a signed mail that one of its readers sent on.
		all = all && (!m.Outside || sameMailbox(r.AnswerTo, r.Asker) && slices.Contains(slices.Concat(m.To, m.Cc), self))
	} else if m.Account == account {
		to = m.To
	}
	d := email.Draft{
		To: Addresses(to...), Subject: email.ReplySubject(email.WithoutCloser(m.Subject)),
		InReplyTo: m.MessageID, References: slices.Compact(without(slices.Concat(m.References, []string{m.InReplyTo, m.MessageID}), "")),
	}
	if !all {
		return d
	}
	for _, address := range without(slices.Concat(m.To, m.Cc), self, m.From) {
		if o.reachable(tx, address) == nil && len(d.To)+len(d.Cc) < email.MaxRecipients {
			d.Cc = append(d.Cc, email.Address{Addr: address})
		}
	}
	return d
}

// SubjectOf makes a subject of a text's first line. It never closes a thread.
func SubjectOf(text string) string {
	const length = 60
	return email.WithoutCloser(term.FirstLine(text, length))
}
