package smtpd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/emersion/go-message/mail"
	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"agenticmail/internal/email"
	"agenticmail/internal/login"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/term"
)

// session is one client's connection.
type session struct {
	ctx    context.Context
	conn   *smtp.Conn
	office *post.Office
	guard  *login.Guard

	account    string
	failures   int
	recipients []string
}

func (s *session) AuthMechanisms() []string { return login.Mechanisms() }

func (s *session) Auth(mechanism string) (sasl.Server, error) {
	if s.failures >= login.MaxFailures {
		s.conn.Reject()
		return nil, smtp.ErrAuthFailed
	}
	server, ok := login.Server(mechanism, func(username, password string) (err error) {
		if s.account, err = s.guard.Check(s.ctx, username, password); errors.Is(err, login.ErrRefused) {
			s.failures++
			return refuse(535, smtp.EnhancedCode{5, 7, 8}, err.Error())
		} else if err != nil {
			return refuse(454, smtp.EnhancedCode{4, 7, 0}, "cannot check the password just now; try again later")
		}
		return nil
	})
	if !ok {
		return nil, smtp.ErrAuthUnknownMechanism
	}
	return server, nil
}

func (s *session) Mail(from string, _ *smtp.MailOptions) error {
	if s.account == "" {
		return refuse(530, smtp.EnhancedCode{5, 7, 0}, "sign in first: `agenticmail account password NAME` makes a password")
	}
	return s.mustBeSelf(from, "the envelope sender")
}

func (s *session) mustBeSelf(address, what string) error {
	if name, local := s.office.Local(address); !local || name != s.account {
		return refuse(550, smtp.EnhancedCode{5, 7, 1}, fmt.Sprintf("%s must be %s, the account that signed in", what, s.office.Address(s.account)))
	}
	return nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	if len(s.recipients) >= email.MaxRecipients {
		return refuse(452, smtp.EnhancedCode{4, 5, 3}, fmt.Sprintf("the mail is past the limit of %d recipients: send it in several mails", email.MaxRecipients))
	}
	if _, local := s.office.Local(to); !local {
		return refuse(550, smtp.EnhancedCode{5, 7, 1}, "this server does not relay: it takes mail only for accounts at "+s.office.Config().Domain)
	}
	err := s.office.Store.Read(s.ctx, func(tx *store.Tx) error {
		_, err := s.office.Account(tx, to)
		return err
	})
	if err != nil {
		return reply(err)
	}
	s.recipients = append(s.recipients, to)
	return nil
}

// Data says 250 only once the mail and its wakes are on disk.
func (s *session) Data(r io.Reader) error {
	raw, err := io.ReadAll(r)
	if errors.Is(err, smtp.ErrDataTooLarge) {
		return refuse(552, smtp.EnhancedCode{5, 3, 4}, fmt.Sprintf(
			"the mail is past the limit of %d MiB in size: send large files in several mails, or as a link or path", email.MaxSize>>20))
	} else if err != nil {
		return err
	}
	m, err := email.Parse(raw)
	if err != nil {
		return reply(err)
	}
	if m.Authors != 1 {
		return refuse(550, smtp.EnhancedCode{5, 7, 1}, "the mail needs exactly one From address: "+s.office.Address(s.account))
	}
	if err := s.mustBeSelf(m.From.Addr, "From"); err != nil {
		return err
	}
	if len(m.Bcc) > 0 {
		raw = email.WithoutBcc(raw)
	}
	if m.MessageID == "" {
		// RFC 6409, section 8.3. If the header is too broken to take it, the store alone has the id.
		m.MessageID = email.NewMessageID(s.office.Config().Domain)
		if named, err := email.Rewrite(raw, func(h *mail.Header) { h.SetMessageID(m.MessageID) }); err == nil {
			raw = named
		}
	}
	return reply(s.office.Store.Write(s.ctx, func(tx *store.Tx) error {
		_, err := s.office.Post(tx, post.Letter{From: post.Sender{Account: s.account}, Recipients: s.recipients, Raw: raw, Mail: m})
		return err
	}))
}

func (s *session) Reset()        { s.recipients = nil }
func (s *session) Logout() error { return nil }

// reply turns an error into SMTP. Whatever is not the mail's fault is
// temporary, so that the client keeps the mail, and shows no internals.
func reply(err error) error {
	if err == nil {
		return nil
	}
	if _, ok := errors.AsType[*email.LimitError](err); ok {
		return refuse(552, smtp.EnhancedCode{5, 3, 4}, err.Error())
	}
	if _, ok := errors.AsType[*post.UnknownAccountError](err); ok {
		return refuse(550, smtp.EnhancedCode{5, 1, 1}, err.Error())
	}
	slog.Error("cannot take a mail", "error", err)
	return refuse(451, smtp.EnhancedCode{4, 3, 0}, "the mail could not be stored; try again later")
}

func refuse(code int, enhanced smtp.EnhancedCode, message string) error {
	return &smtp.SMTPError{Code: code, EnhancedCode: enhanced, Message: term.Line(message, 400)}
}
