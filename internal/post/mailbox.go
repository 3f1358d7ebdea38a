package post

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"agenticmail/internal/config"
	"agenticmail/internal/email"
	"agenticmail/internal/store"
	"agenticmail/internal/text/spelling"
)

// destinations lists every address that a mail says it went to.
func destinations(m *email.Mail) []string {
	return append(bare(slices.Concat(m.To, m.Cc, m.Bcc)), m.DeliveredTo...)
}

// Addressees names the accounts that a mail in a watched mailbox is for. There
// are none for the owner's other mail, or for our own coming back. It needs
// only the mail's header, and fails if the mailbox's own account is missing.
func (o *Office) Addressees(tx *store.Tx, box config.Mailbox, m *email.Mail) ([]string, error) {
	if m.SentAs != "" && (sentByUs(tx, m.SentAs) || tx.WasPurged(store.Mail{MessageID: m.SentAs, Outside: true})) {
		return nil, nil
	}
	if _, ok := secretReply(tx, m); ok {
		return []string{DaemonName}, nil
	}
	if box.Account != "" {
		if o.answersDaemon(tx, m) {
			return []string{DaemonName}, nil
		}
		_, err := o.Account(tx, box.Account)
		return []string{box.Account}, err
	}
	var names []string
	for _, address := range destinations(m) {
		if !sameMailbox(address, box.Address) || len(names) == email.MaxRecipients {
			continue
		}
		if a, err := o.Account(tx, address); err == nil && !slices.Contains(names, a.Name) {
			names = append(names, a.Name)
		}
	}
	if len(names) == 0 {
		return o.intendedRecipients(tx, box, m), nil
	}
	return names, nil
}

// answersDaemon reports whether a mail replies to a notice or a question that its
// author was sent. Where a mailbox serves one account, all other mail is that account's.
func (o *Office) answersDaemon(tx *store.Tx, m *email.Mail) bool {
	sent, sure := trace(tx, m)
	_, toAuthor := copyFor(tx, sent, m.From.Addr)
	author, _ := o.PersonAt(tx, m.From.Addr)
	return sure && toAuthor && sent.Account == "" && (author.IsAdmin() || len(tx.DecisionsAskedIn(sent.Thread)) > 0)
}

// intendedRecipients finds the agent that a mail was meant for, though it names none. That
// is the author of the mail that it replies to, if a client ignored the
// Reply-To. For a name that a person mistyped it gives that name, so that
// the sender is told of the refusal.
func (o *Office) intendedRecipients(tx *store.Tx, box config.Mailbox, m *email.Mail) []string {
	_, known := o.PersonAt(tx, m.From.Addr)
	for _, to := range bare(m.To) {
		if to == box.Address || o.IsDaemon(to) && sameMailbox(to, box.Address) {
			sent, _ := trace(tx, m)
			if author, _ := tx.Account(sent.Account); author.Kind == store.Agent {
				return []string{author.Name}
			} else if sent.ID != 0 && sent.Account == "" {
				return []string{DaemonName}
			}
		}
		if name, tagged := o.Local(to); tagged && sameMailbox(to, box.Address) && known && spelling.Nearest(name, tx.RosterNames()) != "" {
			return []string{name}
		}
	}
	return nil
}

// Welcome reports whether any recipient of a letter would take it, should its From prove true.
func (o *Office) Welcome(tx *store.Tx, l Letter) bool {
	l.Outside = &Proof{Authenticated: true}
	p := posting{Office: o, Letter: l, tx: tx, mail: store.Mail{From: l.Mail.From.Addr}}
	return slices.ContainsFunc(l.Recipients, func(name string) bool {
		account, _ := tx.Account(name)
		return p.distrust(account) == ""
	})
}

// Receive posts a letter from a watched mailbox, whose Recipients are its
// Addressees. It completes the Proof with the secret addresses that were used.
func (o *Office) Receive(tx *store.Tx, box config.Mailbox, l Letter) error {
	l.Outside = o.completeProof(tx, l)
	if slices.Contains(l.Recipients, DaemonName) {
		return o.receiveReply(tx, box, l)
	}
	if sent, sure := trace(tx, l.Mail); sure && !citesKnownID(tx, l.Mail) {
		l.Outside.repliesTo = sent
	}
	return o.postFrom(tx, box, l)
}

func (o *Office) postFrom(tx *store.Tx, box config.Mailbox, l Letter) error {
	receipt, err := o.Post(tx, l)
	if receipt.Mail.ID != 0 {
		tx.SetMailboxOf(receipt.Mail.ID, box.Address)
		return o.applyQuota(tx, l, receipt)
	}
	return err
}

// completeProof adds to a letter's Proof what its secret addresses show, and fails one that claims an address of ours.
func (o *Office) completeProof(tx *store.Tx, l Letter) *Proof {
	proof := *l.Outside
	if !o.isOutside(l.Mail.From.Addr) {
		// No answer to it would leave the installation, and it could pose as an account.
		if proof.Authenticated {
			proof.Why = l.Mail.From.Addr + " is one of this installation's own addresses; if it is yours, make it operator_email, and keep domain apart from senders' domains"
		}
		return &Proof{Failed: true, Why: proof.Why}
	}
	for _, name := range l.Recipients {
		switch invitation, used := usedInvitation(tx, l.Mail, name); {
		case !used:
		case !invitation.ProofOnly:
			proof.Invited = append(proof.Invited, name)
		case !proof.Failed:
			proof.Authenticated = true
		}
	}
	return &proof
}

// Refuse reports a letter from a watched mailbox that cannot be taken in, of
// which only the header need be known. A trusted sender is told, and so is the
// operator: of strangers' mail once a day, and without its words.
func (o *Office) Refuse(tx *store.Tx, box config.Mailbox, l Letter, why error) error {
	l.Outside = o.completeProof(tx, l)
	// Its recipients may be what is wrong with it.
	p, err := o.prepare(tx, Letter{Outside: l.Outside, Recipients: []string{store.Operator}, Raw: l.Raw, Mail: l.Mail}, Terms{})
	if err != nil {
		return err
	}
	report := mailReport{From: p.mail.From, To: strings.Join(l.Recipients, ", "), Subject: p.mail.Subject, Reason: why.Error()}
	notice := store.Notice{Once: "refused " + p.mail.From + " " + p.mail.MessageID, Kind: store.NoticeFailed, Subject: "Mail to " + box.Address + " was refused"}
	for _, name := range l.Recipients {
		account, _ := tx.Account(name)
		if p.distrust(account) != "" {
			continue
		}
		notice.Text = text("refused", report)
		if !tx.AddNotice(&notice) {
			return nil
		}
		d := email.Draft{
			To: Addresses(store.Operator), Subject: email.ReplySubject(p.mail.Subject), Text: notice.Text,
			InReplyTo: p.mail.MessageID, References: p.mail.References,
		}
		if !p.automated() {
			d.To = Addresses(p.answerTo(account), store.Operator)
		}
		_, err := o.sendNotice(tx, notice, d)
		return err
	}
	report.From, report.Subject = "an untrusted sender", "(withheld)"
	notice.Once, notice.Text = "refused "+box.Address+" "+tx.Now().UTC().Format(time.DateOnly), text("refused", report)
	return o.Tell(tx, notice)
}

// ReportOutage tells the operator, once for each outage, that a mailbox's server cannot be used.
func (o *Office) ReportOutage(tx *store.Tx, d store.MailboxDuty) error {
	return o.Tell(tx, store.Notice{
		Once: fmt.Sprint("mailbox ", d.Mailbox, " ", d.Kind, " ", d.Since.UnixMilli()),
		Kind: store.NoticeSignIn, Subject: "The mailbox " + d.Mailbox + " needs your attention", Text: text("mailbox", d),
	})
}

// mailReport is what a notice says of a mail that did not arrive.
type mailReport struct{ From, To, Subject, Reason string }
