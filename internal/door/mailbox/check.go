package mailbox

import (
	"context"
	"errors"
	"sync"
	"time"

	"agenticmail/internal/config"
)

// checkTimeout is short, since someone is waiting.
const checkTimeout = 15 * time.Second

// Check is the result of signing in to one server.
type Check struct {
	Mailbox string `json:"mailbox"`
	// Protocol is IMAP or SMTP.
	Protocol string `json:"protocol"`
	Server   string `json:"server"`
	OK       bool   `json:"ok"`
	// Fault says what is wrong and what to do.
	Fault string `json:"fault,omitempty"`
	// BadSecret is set if another password or token may fix it.
	BadSecret bool `json:"badSecret,omitempty"`
}

// Test signs in to both servers of each mailbox, and opens its folder. It
// reads and sends no mail.
func Test(ctx context.Context, boxes []config.Mailbox) []Check {
	checks := make([]Check, 2*len(boxes))
	var running sync.WaitGroup
	for i, box := range boxes {
		running.Go(func() {
			f, err := signIn(ctx, box, checkTimeout, openFolder)
			if checks[2*i] = check(box, "IMAP", box.IMAP, err); err == nil {
				f.Close()
			}
			sub, err := signIn(ctx, box, checkTimeout, openSubmission)
			if checks[2*i+1] = check(box, "SMTP", box.SMTP, err); err == nil {
				sub.quit()
			}
		})
	}
	running.Wait()
	return checks
}

func check(box config.Mailbox, protocol, server string, err error) Check {
	c := Check{Mailbox: box.Address, Protocol: protocol, Server: server, OK: err == nil}
	if err != nil {
		c.Fault = err.Error()
		_, c.BadSecret = errors.AsType[badSecret](err)
	}
	return c
}
