package post

import (
	"slices"
	"strings"
	"time"

	"agenticmail/internal/email"
	"agenticmail/internal/store"
)

// Tell mails the operator a notice, with what to reply, unless they have had the same one.
func (o *Office) Tell(tx *store.Tx, n store.Notice) error {
	if !tx.AddNotice(&n) {
		return nil
	}
	_, err := o.sendNotice(tx, n, email.Draft{To: Addresses(store.Operator), Subject: n.Subject, Text: text("notice", n)})
	return err
}

// sendNotice sends the mail that tells a recorded notice, and forwards it if that is wanted.
func (o *Office) sendNotice(tx *store.Tx, n store.Notice, d email.Draft) (store.Mail, error) {
	receipt, err := o.Send(tx, Sender{}, d, Terms{})
	if err == nil {
		tx.SetNoticeMail(n.ID, receipt.Mail.ID)
		o.forward(tx, receipt.Mail)
	}
	return receipt.Mail, err
}

// NoteFailure records the notice of a turn that was given up, once its asker has
// been told. With forward_to_operator the operator gets it by mail, unless that
// would tell them a second time, or someone is watching the work.
func (o *Office) NoteFailure(tx *store.Tx, n store.Notice) error {
	turn, _ := tx.Turn(n.Turn)
	r, _ := tx.Request(turn.Request)
	account, _ := tx.Account(turn.Account)
	if o.forwarding() && !o.wentToOperator(tx, r.Answer) && r.Presence != store.Watching && !account.Temporary {
		return o.Tell(tx, n)
	}
	tx.AddNotice(&n)
	return nil
}

// MailNotice sends a notification to operator_email, unless its notice has gone
// there already. A reply to it acts as a reply to the notice would.
func (o *Office) MailNotice(tx *store.Tx, notice int64, subject, detail string) error {
	n, recorded := tx.Notice(notice)
	turn, _ := tx.Turn(n.Turn)
	r, _ := tx.Request(turn.Request)
	if o.wentToOperator(tx, n.Mail) || o.forwarding() && o.wentToOperator(tx, r.Answer) {
		return nil
	}
	n.Text = detail
	d := email.Draft{To: Addresses(o.config.Get().OperatorEmail), Subject: subject, Text: text("notice", n)}
	told, local := tx.Mail(n.Mail)
	if local {
		d.InReplyTo = told.MessageID
	}
	if asked := tx.DecisionsAskedIn(told.Thread); len(asked) > 0 {
		d = verbatim(d, tx.Text(told.ID))
	}
	receipt, err := o.Send(tx, Sender{}, d, Terms{})
	if err == nil && recorded && !local {
		tx.SetNoticeMail(n.ID, receipt.Mail.ID)
	}
	return err
}

func (o *Office) forwarding() bool {
	cfg := o.config.Get()
	return cfg.ForwardToOperator && len(cfg.Mailboxes) > 0
}

func (o *Office) wentToOperator(tx *store.Tx, mail int64) bool {
	return slices.ContainsFunc(tx.OutgoingOf(mail), func(out store.Outgoing) bool { return o.isOperatorEmail(out.Recipient) })
}

// forward sends operator_email a copy of a mail in the operator's inbox, if
// forward_to_operator is on and it has none. The copy is the same mail, so a
// reply reaches its author in its thread.
func (o *Office) forward(tx *store.Tx, m store.Mail) {
	if o.forwarding() {
		o.copyToOperator(tx, m)
	}
}

// ForwardAnswer sends operator_email a copy of a request's answer to the operator, if forward_to_operator is on.
func (o *Office) ForwardAnswer(tx *store.Tx, request int64) {
	r, _ := tx.Request(request)
	if m, ok := tx.Mail(r.Answer); ok && r.AnswerTo == o.Address(store.Operator) {
		o.forward(tx, m)
	}
}

func (o *Office) copyToOperator(tx *store.Tx, m store.Mail) {
	if o.wentToOperator(tx, m.ID) {
		return
	}
	to := o.config.Get().OperatorEmail
	box := o.outgoing(tx, m, to).Mailbox
	// Providers prove no mail within their own domain. But where plus-addresses
	// are not delivered, as at Yahoo, a reply to a secret address would bounce.
	o.enqueue(tx, m, to, domainOf(to) == domainOf(box) && o.takesTags(box))
}

func domainOf(address string) string {
	_, domain, _ := strings.Cut(address, "@")
	return domain
}

// forwards reports whether an arrival is an agent's mail that the operator would
// otherwise miss: a result of work that they are away from, or a failure.
func (p *posting) forwards(a arrival) bool {
	if a.account.Name != store.Operator || !a.visible() || p.Outside != nil || !p.byAgent() {
		return false
	}
	switch presence := p.lineage().Presence; p.outcome {
	case store.GaveUp, store.TimedOut, store.Stuck:
		return presence == store.Away || presence != store.Watching && !p.sender.Temporary && p.answering.Command == ""
	case store.Cancelled, store.Dropped:
		return false // the operator's own doing
	case store.StillOpen:
		if p.answering.ID != 0 && p.answering.Outcome() == store.StillOpen {
			return false // a progress note
		}
		return presence == store.Away || p.sender.Kind == store.Bridge && p.turn.ID != 0
	default:
		return presence == store.Away
	}
}

// strangersReported is the setting that holds the day before which all strangers' mail has been counted.
const strangersReported = "strangers_reported"

// ReportStrangers tells the operator, at most once a day, how much mail from
// strangers was held on the days since the last report, and none of its text.
func (o *Office) ReportStrangers(tx *store.Tx) error {
	today := tx.Now().UTC().Truncate(24 * time.Hour)
	since, _ := time.Parse(time.DateOnly, tx.Setting(strangersReported)) // zero before the first report
	if !since.Before(today) {
		return nil
	}
	tx.SetSetting(strangersReported, today.Format(time.DateOnly))
	count := tx.StrangersHeld(since, today)
	if count == 0 {
		return nil
	}
	day := today.AddDate(0, 0, -1).Format(time.DateOnly)
	return o.Tell(tx, store.Notice{
		Once: "strangers " + day, Kind: store.NoticeHeld, Subject: "Mail from strangers is held",
		Text: text("strangers", struct {
			Count int
			Day   string
		}{count, day}),
	})
}
