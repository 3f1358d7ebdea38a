package mailbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"agenticmail/internal/email"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/wait"
)

const (
	// smtpTimeout is long, since to hang up on a server that is still checking
	// a mail is to send it twice.
	smtpTimeout = 5 * time.Minute
	// A recipient is tried at least every maxDelay, and maxAttempts times: for about three days.
	maxDelay    = time.Hour
	maxAttempts = 80
	// stopGrace is how long a mail under way may take once the daemon is told to stop.
	stopGrace = 5 * time.Second
)

// sender sends the queued mail of one mailbox.
//
// Each recipient has their own fate. A 5xx fails them for good, and the mail's
// author is told. A 4xx, a sending limit or a broken connection is tried again
// with backoff. A server that cannot be reached or refuses the login is no fault
// of any mail, so the queue waits for it without spending attempts.
//
// SMTP cannot join a commit. If the daemon dies between the server's 250 and
// the record of it, that mail goes out again, under the same Message-ID.
type sender struct{ duty }

// send waits until mail is due, and sends all that is over one connection.
func (s *sender) send(ctx context.Context) error {
	if err := s.awaitDue(ctx); err != nil {
		return err
	}
	if err := s.claim(ctx); err != nil {
		return err
	}
	// Another node may have sent it meanwhile.
	due, _, err := s.due(ctx)
	if err != nil || len(due) == 0 {
		return err
	}
	sending, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, hangUp) })()
	sub, err := signIn(sending, s.box, smtpTimeout, openSubmission)
	if err != nil {
		return err
	}
	defer sub.Close()
	if err := s.working(ctx); err != nil {
		return err
	}
	for len(due) > 0 && ctx.Err() == nil {
		var usable bool
		if due, usable, err = s.sendFirst(sending, sub, due); err != nil || !usable {
			return err
		}
	}
	sub.quit()
	return nil
}

// due lists the mail to send now, and says how long it is until more is due, or 0 if none will be.
func (s *sender) due(ctx context.Context) (due []store.Outgoing, next time.Duration, err error) {
	err = s.store.View(ctx, func(tx *store.Tx) {
		for _, out := range s.office.Queued(tx, s.box.Address) {
			if left := out.NotBefore.Sub(tx.Now()); left <= 0 {
				due = append(due, out)
			} else if next == 0 || left < next {
				next = left
			}
		}
	})
	return due, next, err
}

func (s *sender) awaitDue(ctx context.Context) error {
	queued, unsubscribe := s.store.Subscribe(store.Outbound)
	defer unsubscribe()
	for {
		due, next, err := s.due(ctx)
		if err != nil || len(due) > 0 {
			return err
		}
		if !wait.For(ctx, queued, next) {
			return ctx.Err()
		}
	}
}

// sendFirst sends the first due mail to all recipients who may share a copy.
// It gives what is left, and whether the connection can take more.
func (s *sender) sendFirst(ctx context.Context, sub *submission, due []store.Outgoing) (rest []store.Outgoing, usable bool, err error) {
	var raw []byte
	var outward email.Outward
	var recipients []string
	err = s.store.View(ctx, func(tx *store.Tx) {
		raw, outward = tx.Raw(due[0].Mail), s.office.Outward(tx, s.box, due[0])
		for _, out := range due {
			if out.Mail != due[0].Mail || s.office.Outward(tx, s.box, out).ReplyTo != outward.ReplyTo {
				break
			}
			recipients = append(recipients, out.Recipient)
		}
	})
	if err != nil {
		return nil, false, err
	}
	raw, err = email.Readdress(raw, outward)
	results := slices.Repeat([]error{err}, len(recipients))
	if err == nil {
		results = sub.submit(recipients, raw, func() error { return s.store.Read(ctx, s.held) })
	}
	err = s.record(ctx, due[:len(recipients)], results)
	// After a fault that was not the server's answer, it may still be reading the mail.
	usable = !slices.ContainsFunc(results, func(err error) bool { return err != nil && !refused(err) })
	return due[len(recipients):], err == nil && usable && sub.reset() == nil, err
}

// record stores each recipient's result. It waits for a store that is away,
// since mail that is sent and not recorded would be sent again.
func (s *sender) record(ctx context.Context, sent []store.Outgoing, results []error) error {
	for try := 0; ; try++ {
		err := s.store.Write(context.WithoutCancel(ctx), func(tx *store.Tx) error {
			for i, out := range sent {
				// That the server took a mail is true whoever holds the duty now.
				if results[i] != nil && s.held(tx) != nil {
					continue
				}
				if err := s.settle(tx, out, results[i]); err != nil {
					return err
				}
			}
			return nil
		})
		if !errors.Is(err, store.ErrUnavailable) || ctx.Err() != nil {
			return err
		}
		wait.Sleep(ctx, s.backoff(try, time.Second))
	}
}

func (s *sender) settle(tx *store.Tx, out store.Outgoing, result error) error {
	out.Attempts++
	switch {
	case result == nil:
		out.State, out.Reason = store.Done, "taken by the server of "+s.box.Address
	case permanent(result), out.Attempts >= maxAttempts:
		slog.Warn("cannot deliver a mail", "mailbox", s.box.Address, "to", out.Recipient, "attempts", out.Attempts, "error", result)
		return s.office.GiveUpOn(tx, out, fmt.Sprintf("the server of %s did not take it (%.500s)", s.box.Address, result))
	default:
		out.Reason = fmt.Sprintf("to be tried again: %.500s", result)
		out.NotBefore = tx.Now().Add(s.backoff(out.Attempts-1, maxDelay))
	}
	if tx.SaveOutgoing(&out); overQuota(result) && out.Attempts == 1 {
		return s.reportQuota(tx, result)
	}
	return nil
}

// reportQuota tells the operator, at most once a day, why mail waits.
func (s *sender) reportQuota(tx *store.Tx, answer error) error {
	return s.office.Tell(tx, store.Notice{
		Once: "quota " + s.box.Address + " " + tx.Now().UTC().Format(time.DateOnly),
		Kind: store.NoticeLimit, Subject: "The mailbox " + s.box.Address + " has reached its sending limit",
		Text: text("quota", struct{ Mailbox, Answer string }{s.box.Address, answer.Error()}),
	})
}
