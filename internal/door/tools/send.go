package tools

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agenticmail/internal/admin/mails"
	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

func (s *Server) addSending() {
	add(s, forAll("send_email", sends, "Send a mail to account names or addresses, separated by commas. Agents in To wake, and each one's answer comes back as mail."), s.sendEmail)
	add(s, forAll("reply_email", sends, "Reply to a mail. If it asked you something, this is the answer. [FINAL] in the subject closes the thread."), s.replyEmail)
	add(s, forAll("forward_email", sends, "Forward a mail with its attachments, in a new thread."), s.forwardEmail)
	add(s, forAll("broadcast_email", sends, "Send each recipient a separate copy of a mail."), s.broadcastEmail)
	add(s, forAll("message_agent", sends, "Mail one agent. Its answer comes back as mail."), s.messageAgent)
}

// expectation is what a sender wants back.
type expectation struct {
	ExpectReply *bool `json:"expectReply,omitempty" jsonschema:"false: no answer is owed"`
}

// waking is who a mail wakes, and what they owe.
type waking struct {
	Wake []string `json:"wake,omitempty" jsonschema:"only these names, \"all\", or [] for nobody"`
	expectation
}

// file is an attachment. Its content is in the call, so that no tool reads a
// file which the caller's own access level would not let it read.
type file struct {
	Filename    string `json:"filename"`
	Content     string `json:"content"`
	ContentType string `json:"contentType,omitempty"`
	Encoding    string `json:"encoding,omitempty" jsonschema:"utf8 or base64"`
}

// content is what a new mail says.
type content struct {
	Subject     string `json:"subject"`
	Text        string `json:"text,omitempty"`
	HTML        string `json:"html,omitempty"`
	Attachments []file `json:"attachments,omitempty"`
}

func (in content) draft() (email.Draft, error) {
	d := email.Draft{Subject: in.Subject, Text: in.Text, HTML: in.HTML}
	for _, f := range in.Attachments {
		data, err := []byte(f.Content), error(nil)
		switch strings.ToLower(f.Encoding) {
		case "", "utf8", "utf-8", "text":
		case "base64":
			data, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.Join(strings.Fields(f.Content), ""), "="))
		default:
			err = errors.New("its encoding must be utf8 or base64")
		}
		if err != nil {
			return d, fmt.Errorf("the attachment %q: %w", f.Filename, err)
		}
		d.Attachments = append(d.Attachments, email.Attachment{Name: f.Filename, ContentType: f.ContentType, Data: data})
	}
	return d, nil
}

// recipients reads addresses between commas, or in a JSON array.
func recipients(list string) ([]email.Address, error) {
	var entries []string
	for _, entry := range itemsOf(gjson.Result{Type: gjson.String, Str: list}) {
		entries = append(entries, entry.String())
	}
	return email.ParseAddresses(strings.Join(entries, ", "))
}

func bareID(id string) string { return strings.Trim(id, "<> \t") }

// maxReferences bounds the ids that are looked up in the write.
const maxReferences = 1000

type sendInput struct {
	To string `json:"to"`
	Cc string `json:"cc,omitempty"`
	content
	InReplyTo  string   `json:"inReplyTo,omitempty"`
	References []string `json:"references,omitempty"`
	waking
}

func (s *Server) sendEmail(ctx context.Context, c caller, in sendInput) (string, error) {
	d, err := in.draft()
	to, toErr := recipients(in.To)
	cc, ccErr := recipients(in.Cc)
	if err := errors.Join(err, toErr, ccErr); err != nil {
		return "", err
	}
	d.To, d.Cc, d.InReplyTo = to, cc, bareID(in.InReplyTo)
	for id := range strings.FieldsSeq(strings.Join(in.References, " ")) {
		d.References = append(d.References, bareID(id))
	}
	if len(d.References) > maxReferences {
		return "", fmt.Errorf("the references are past the limit of %d ids: give the first and the latest", maxReferences)
	}
	return s.write(ctx, d, func(tx *store.Tx, d prepared) (string, error) {
		// Joining a thread would make it one of theirs who began the work, and so readable.
		for _, id := range append(slices.Clone(d.References), d.InReplyTo) {
			if thread, ok := tx.ThreadOf(id); ok && !tx.Sees(c.work.Viewer(), thread.ID) {
				return "", fmt.Errorf("%s began this work, and <%s> is not in a thread of theirs: send a new mail", c.work.Outsider, id)
			}
		}
		return s.send(tx, c, d, in.waking)
	})
}

type replyInput struct {
	UID      int64  `json:"uid"`
	Text     string `json:"text"`
	HTML     string `json:"html,omitempty"`
	Subject  string `json:"subject,omitempty"`
	ReplyAll bool   `json:"replyAll,omitempty"`
	Final    *bool  `json:"final,omitempty" jsonschema:"false: only a progress note"`
	waking
}

func (s *Server) replyEmail(ctx context.Context, c caller, in replyInput) (string, error) {
	return s.write(ctx, email.Draft{Text: in.Text, HTML: in.HTML}, func(tx *store.Tx, d prepared) (string, error) {
		item, err := c.item(tx, in.UID)
		if err != nil {
			return "", err
		}
		c.Take(tx, item.ID)
		d.address(s.office.ReplyTo(tx, c.Account, item.Mail, in.ReplyAll))
		d.Subject = cmp.Or(in.Subject, d.Subject)
		if in.Final != nil && !*in.Final {
			d.Marks.Kind = email.KindNote
		}
		return s.send(tx, c, d, in.waking)
	})
}

type forwardInput struct {
	UID  int64  `json:"uid"`
	To   string `json:"to"`
	Text string `json:"text,omitempty"`
	waking
}

func (s *Server) forwardEmail(ctx context.Context, c caller, in forwardInput) (string, error) {
	to, err := recipients(in.To)
	if err != nil {
		return "", err
	}
	m, err := s.load(ctx, func(tx *store.Tx) (store.Item, error) { return c.item(tx, in.UID) })
	if err != nil {
		return "", err
	}
	d := email.Draft{To: to, Subject: email.ForwardSubject(email.WithoutCloser(m.Mail.Subject)), Attachments: m.parsed.Attachments}
	d.Text = text("forward", struct {
		Text, Original string
		Mail           store.Mail
	}{in.Text, m.parsed.FullText, m.Mail})
	return s.write(ctx, d, func(tx *store.Tx, d prepared) (string, error) { return s.send(tx, c, d, in.waking) })
}

type broadcastInput struct {
	To []string `json:"to"`
	content
	waking
}

func (s *Server) broadcastEmail(ctx context.Context, c caller, in broadcastInput) (string, error) {
	d, err := in.draft()
	addresses, toErr := recipients(strings.Join(in.To, ", "))
	if err := errors.Join(err, toErr); err != nil {
		return "", err
	}
	to := s.office.Distinct(addresses)
	size := len(d.Text) + len(d.HTML)
	for _, f := range d.Attachments {
		size += len(f.Data)
	}
	if len(to) == 0 || len(to) > email.MaxRecipients || size*len(to) > email.MaxSize {
		return "", fmt.Errorf("a broadcast takes 1 to %d recipients, and %d MiB for all its copies together", email.MaxRecipients, email.MaxSize>>20)
	}
	return s.write(ctx, d, func(tx *store.Tx, d prepared) (_ string, err error) {
		receipts := make([]string, len(to))
		for i, address := range to {
			d.To = post.Addresses(address)
			if receipts[i], err = s.send(tx, c, d, in.waking); err != nil {
				return "", fmt.Errorf("nothing was sent: %w", err)
			}
		}
		return strings.Join(receipts, "\n"), nil
	})
}

type messageInput struct {
	Agent    string `json:"agent"`
	Subject  string `json:"subject"`
	Text     string `json:"text" alias:"message"`
	Priority string `json:"priority,omitempty" jsonschema:"normal, high or urgent: a tag in the subject"`
	expectation
}

func (s *Server) messageAgent(ctx context.Context, c caller, in messageInput) (string, error) {
	d := email.Draft{Subject: in.Subject, Text: in.Text}
	switch priority := strings.ToUpper(in.Priority); priority {
	case "", "NORMAL":
	case "HIGH", "URGENT":
		d.Subject = "[" + priority + "] " + d.Subject
	default:
		return "", fmt.Errorf("the priority must be normal, high or urgent, not %.60q", in.Priority)
	}
	return s.write(ctx, d, func(tx *store.Tx, d prepared) (string, error) {
		agent, err := s.office.Account(tx, in.Agent)
		if err != nil {
			return "", err
		}
		d.To = post.Addresses(agent.Name)
		return s.send(tx, c, d, waking{expectation: in.expectation})
	})
}

// sent is what a sender is told.
type sent struct {
	Mail store.Mail
	// Recipients have no uid if they are outside.
	Recipients []mails.Delivery
	// Awaited are the agents whom the turn's request now waits for.
	Awaited []string
	// Answered is set if the turn's request needs no final message any more.
	Answered bool
}

// send posts a draft, and says who will wake.
func (s *Server) send(tx *store.Tx, c caller, d prepared, w waking) (string, error) {
	if w.Wake != nil {
		d.Marks.Wake = email.ParseWake(strings.Join(w.Wake, ", "))
	}
	receipt, err := s.office.Send(tx, c.Sender, d.Draft, post.Terms{Fits: d.fits, NoAnswer: w.ExpectReply != nil && !*w.ExpectReply})
	if err != nil {
		return "", err
	}
	turn, _ := tx.Turn(c.Turn)
	view := sent{Mail: receipt.Mail, Recipients: mails.Deliveries(s.admin.QueueView(tx), receipt.Mail.ID), Answered: turn.Answered}
	for _, sub := range work.Outstanding(tx, turn.Request) {
		view.Awaited = append(view.Awaited, sub.Account)
	}
	return text("sent", view), nil
}
