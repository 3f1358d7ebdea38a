package smtpd

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"

	"github.com/emersion/go-message/mail"
	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"agenticmail/internal/auth"
	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/large"
	"agenticmail/internal/text/term"
)

// session is one client's connection.
type session struct {
	*server
	conn   *smtp.Conn
	client *auth.Client

	// sending is set from MAIL to the mail's end, and holds server.underWay.
	sending    bool
	nullSender bool
	recipients []string
}

func (s *session) AuthMechanisms() []string { return auth.Mechanisms() }

func (s *session) Auth(mechanism string) (sasl.Server, error) {
	if err := s.client.MayTry(); err != nil {
		// go-smtp can only hang up with words of its own, which blame the load.
		_, _ = fmt.Fprintf(s.conn.Conn(), "421 4.7.0 %v\r\n", err)
		s.conn.Conn().Close()
		return nil, err
	}
	server, ok := auth.Server(mechanism, func(username, password string) error {
		if err := s.client.SignIn(s.ctx, username, password); errors.Is(err, auth.ErrRefused) {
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

func (s *session) Mail(from string, opts *smtp.MailOptions) error {
	if s.client.Account == "" {
		return refuse(530, smtp.EnhancedCode{5, 7, 0}, "sign in first: `agenticmail account password NAME` makes a password")
	}
	if s.sending {
		return refuse(503, smtp.EnhancedCode{5, 5, 1}, "a mail is already under way: RSET drops it")
	}
	// A read receipt has the null sender (RFC 8098, 3). From is checked all the same.
	s.nullSender = from == ""
	if err := s.mustBeSelf(from, "the envelope sender"); err != nil && !s.nullSender {
		return err
	}
	if err := email.CheckSize(opts.Size); err != nil {
		return reply(err)
	}
	if s.sending = s.underWay.TryRLock(); !s.sending {
		return refuse(421, smtp.EnhancedCode{4, 3, 2}, "the daemon is stopping; try again later")
	}
	return nil
}

func (s *session) mustBeSelf(address, what string) error {
	if name, local := s.office.Local(address); !local || name != s.client.Account {
		return refuse(550, smtp.EnhancedCode{5, 7, 1}, fmt.Sprintf("%s must be %s, the account that signed in", what, s.office.Address(s.client.Account)))
	}
	return nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	if len(s.recipients) >= email.MaxRecipients {
		return refuse(452, smtp.EnhancedCode{4, 5, 3}, fmt.Sprintf("the mail is past the limit of %d recipients: send it in several mails", email.MaxRecipients))
	}
	if _, local := s.office.Local(to); !local {
		return refuse(550, smtp.EnhancedCode{5, 7, 1}, "this server does not relay: it takes mail only for accounts at "+s.office.Domain())
	}
	err := s.store.Read(s.ctx, func(tx *store.Tx) error {
		if err := s.client.Check(tx); err != nil {
			return err
		}
		if s.office.IsDaemon(to) {
			return nil
		}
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
func (s *session) Data(r io.Reader) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = reply(fmt.Errorf("panic: %v\n%s", p, debug.Stack()))
		}
	}()
	spool := large.Spool{Dir: s.spoolDir}
	defer spool.Close()
	if _, err := io.Copy(&spool, io.LimitReader(r, email.MaxSize+1)); errors.Is(err, large.ErrSpool) {
		return reply(err)
	} else if err != nil {
		return refuse(451, smtp.EnhancedCode{4, 4, 2}, "the mail did not arrive whole; send it again")
	}
	if err := email.CheckSize(spool.Size()); err != nil {
		return reply(err)
	}
	done, err := large.Wait(s.ctx, spool.Size())
	if err != nil {
		return reply(err)
	}
	defer done()
	raw, err := spool.Bytes()
	if err != nil {
		return reply(err)
	}
	return s.post(raw)
}

func (s *session) post(raw []byte) error {
	raw = email.WithCRLF(raw)
	m, err := email.Parse(raw)
	if err != nil {
		return reply(err)
	}
	if m.Authors != 1 {
		return refuse(550, smtp.EnhancedCode{5, 7, 1}, "the mail needs exactly one From address: "+s.office.Address(s.client.Account))
	}
	if err := s.mustBeSelf(m.From.Addr, "From"); err != nil {
		return err
	}
	if s.nullSender && m.Automated == "" {
		m.Automated = "its envelope sender takes no replies" // RFC 3834, 2
	}
	raw = email.WithoutBcc(raw)
	if m.MessageID == "" {
		// RFC 6409, section 8.3. If the header is too broken to take it, the store alone has the id.
		m.MessageID = email.NewMessageID(s.office.Domain())
		if named, err := email.Rewrite(raw, func(h *mail.Header) { h.SetMessageID(m.MessageID) }); err == nil {
			raw = named
		}
	}
	defer s.store.Stage(s.ctx, raw)()
	return reply(s.store.WriteIn(s.ctx, store.Scope{}, func(tx *store.Tx) error {
		if err := s.client.Check(tx); err != nil {
			return err
		}
		_, err := s.office.Post(tx, post.Letter{From: post.Sender{Account: s.client.Account}, Recipients: s.recipients, Raw: raw, Mail: m})
		return err
	}))
}

func (s *session) Reset() {
	if s.sending {
		s.underWay.RUnlock()
	}
	s.sending, s.recipients = false, nil
}

func (s *session) Logout() error {
	s.Reset()
	return nil
}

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
	if errors.Is(err, auth.ErrRevoked) {
		return refuse(530, smtp.EnhancedCode{5, 7, 0}, err.Error())
	}
	slog.Error("cannot take a mail", "error", err)
	return refuse(451, smtp.EnhancedCode{4, 3, 0}, "the mail could not be stored; try again later")
}

func refuse(code int, enhanced smtp.EnhancedCode, message string) error {
	return &smtp.SMTPError{Code: code, EnhancedCode: enhanced, Message: term.Line(message, 400)}
}
