package mailbox

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"agenticmail/internal/config"
)

// submission is a signed-in connection to a mailbox's SMTP server.
type submission struct {
	*connection
	client *smtp.Client
	from   string
}

func openSubmission(ctx context.Context, box config.Mailbox, secret string, timeout time.Duration) (*submission, error) {
	c, err := dial(ctx, box.SMTP, box.CAFile, timeout)
	if err != nil {
		return nil, err
	}
	sub := &submission{connection: c, from: box.Address}
	if err := sub.await(func() error { return sub.open(box, secret) }); err != nil {
		sub.Close()
		return nil, err
	}
	return sub, nil
}

func (sub *submission) open(box config.Mailbox, secret string) (err error) {
	if sub.startTLS == nil {
		sub.client = smtp.NewClient(sub.stream)
	} else if sub.client, err = smtp.NewClientStartTLS(sub.stream, sub.startTLS); err != nil {
		return fmt.Errorf("STARTTLS: %w", err)
	}
	if err := sub.client.Hello("localhost"); err != nil {
		return fmt.Errorf("no SMTP greeting: %w", err)
	}
	var mechanism sasl.Client
	switch wanted, _ := sub.client.Extension("AUTH"); {
	case !wanted:
		return nil
	case box.UsesToken():
		mechanism = xoauth2{box.Username, secret}
	case sub.client.SupportsAuth(sasl.Plain):
		mechanism = sasl.NewPlainClient("", box.Username, secret)
	default:
		mechanism = sasl.NewLoginClient(box.Username, secret)
	}
	if err = sub.client.Auth(mechanism); refused(err) {
		return refusedLogin(box, err)
	}
	return err
}

// submit hands over one mail and gives each recipient's result. proceed is the
// last word before the server is told to deliver.
func (sub *submission) submit(recipients []string, raw []byte, proceed func() error) []error {
	results := make([]error, len(recipients))
	err := sub.await(func() error {
		international, _ := sub.client.Extension("SMTPUTF8")
		international = international && strings.ContainsFunc(strings.Join(recipients, ""), func(r rune) bool { return r > unicode.MaxASCII })
		if err := sub.client.Mail(sub.from, &smtp.MailOptions{Size: int64(len(raw)), UTF8: international}); err != nil {
			return err
		}
		taken := false
		for i, recipient := range recipients {
			results[i] = sub.client.Rcpt(recipient, nil)
			taken = taken || results[i] == nil
		}
		if !taken {
			return nil
		}
		data, err := sub.client.Data()
		if err != nil {
			return err
		}
		if _, err := data.Write(raw); err != nil {
			return err
		}
		if err := proceed(); err != nil {
			return err
		}
		return data.Close()
	})
	for i := range results {
		if results[i] == nil {
			results[i] = err
		}
	}
	return results
}

// reset readies the connection for another mail. The client greets the server
// again before its next command. Some servers refuse that, which must not count
// against a mail, so NOOP is that command.
func (sub *submission) reset() error {
	return sub.await(func() error { return errors.Join(sub.client.Reset(), sub.client.Noop()) })
}

// quit ends the connection politely. Nothing depends on the server's answer.
func (sub *submission) quit() {
	_ = sub.await(sub.client.Quit)
	sub.Close()
}
