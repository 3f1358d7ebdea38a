package mails

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"agenticmail/internal/admin"
	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

// Draft is a mail from the caller.
type Draft struct {
	// To and Cc hold names or addresses. A reply with no To goes to the sender.
	To []string `json:"to"`
	Cc []string `json:"cc,omitempty"`
	// Subject defaults to that of the mail replied to, or to the start of Text.
	Subject string `json:"subject,omitempty"`
	Text    string `json:"text"`
	// Reply is the uid, in the caller's inbox, of the mail that this replies
	// to. ReplyToMail does the same by a ThreadMail's id.
	Reply       int64 `json:"reply,omitempty"`
	ReplyToMail int64 `json:"replyToMail,omitempty"`
	// Wake, unless null, names the only recipients to wake.
	Wake        []string `json:"wake"`
	Attachments []File   `json:"attachments,omitempty"`
	// Wait says that the sender waits for the answer, so that not even a failure is forwarded.
	Wait bool `json:"wait,omitempty"`
	// Key, unless empty, makes this the same mail as any earlier one with that key, which is not sent again.
	Key string `json:"-" header:"Idempotency-Key"`
}

// File is an attachment with its content.
type File struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// Attachment gives the file as a part of a mail.
func (f File) Attachment() email.Attachment { return email.Attachment{Name: f.Name, Data: f.Data} }

// Sent says what became of a Draft.
type Sent struct {
	Header
	Deliveries []Delivery `json:"deliveries"`
	// Answer is the daemon's, if the mail was to its own address.
	Answer string `json:"answer,omitempty"`
}

// SentOf says where a sent mail stands now.
func SentOf(a *admin.Admin, tx *store.Tx, m store.Mail) Sent {
	return Sent{Header: HeaderOf(m), Deliveries: Deliveries(a.QueueView(tx), m.ID)}
}

// Send posts a mail from the caller.
func Send(ctx context.Context, a *admin.Admin, in Draft) (Sent, error) {
	if strings.TrimSpace(in.Text+in.Subject) == "" && len(in.Attachments) == 0 {
		return Sent{}, errors.New("the mail is empty: give it a text")
	}
	to, toErr := email.ParseAddresses(strings.Join(in.To, ","))
	cc, ccErr := email.ParseAddresses(strings.Join(in.Cc, ","))
	caller := admin.CallerOf(ctx)
	key, keyErr := keyOf(caller, in)
	if err := errors.Join(toErr, ccErr, keyErr); err != nil {
		return Sent{}, err
	}
	content := email.Draft{Text: in.Text, Attachments: admin.Each(in.Attachments, File.Attachment)}
	done, err := post.Prepare(ctx, a.Store, &content)
	defer done()
	if err != nil {
		return Sent{}, err
	}
	subject := post.SubjectOf(in.Text)
	return admin.Post(ctx, a, func(tx *store.Tx) (Sent, error) {
		if key.Hash != "" {
			if earlier, used := tx.SendKey(key.Hash); used {
				return sentBefore(a, tx, caller, earlier, key)
			}
		}
		d, err := startDraft(a, tx, caller, in)
		if err != nil {
			return Sent{}, err
		}
		if len(to) > 0 {
			d.To = to
		}
		d.Subject = cmp.Or(in.Subject, d.Subject, subject)
		d.Cc, d.Text, d.Content, d.Marks.Wake = cc, in.Text, content.Content, in.Wake
		var terms post.Terms
		if in.Wait {
			terms.Presence = store.Watching
		}
		if caller.To != "" {
			if named := a.Office.Distinct(slices.Concat(d.To, d.Cc)); !slices.Equal(named, []string{a.Office.Address(caller.To)}) {
				return Sent{}, admin.Forbidden("this token can only mail %s", caller.To)
			}
			terms.Token = caller.Token
		}
		receipt, err := a.Office.Send(tx, caller.Sender(), d, terms)
		if err != nil {
			return Sent{}, err
		}
		if key.Mail = receipt.Mail.ID; key.Hash != "" {
			tx.AddSendKey(&key)
		}
		return Sent{HeaderOf(receipt.Mail), Deliveries(a.QueueView(tx), receipt.Mail.ID), receipt.Answer}, nil
	})
}

// startDraft gives a reply's headers, or nothing for a new mail.
func startDraft(a *admin.Admin, tx *store.Tx, c admin.Caller, in Draft) (email.Draft, error) {
	switch {
	case in.Reply != 0:
		item, err := findItem(a, tx, c, Ref{UID: in.Reply})
		if err != nil {
			return email.Draft{}, err
		}
		return a.Office.ReplyTo(tx, c.Account, item.Mail, false), nil
	case in.ReplyToMail != 0:
		m, ok := tx.Mail(in.ReplyToMail)
		if !ok || !tx.Sees(c.Viewer(), m.Thread) {
			return email.Draft{}, admin.NotFound("there is no mail %d to reply to", in.ReplyToMail)
		}
		return a.Office.ReplyTo(tx, c.Account, m, false), nil
	default:
		return email.Draft{}, nil
	}
}
