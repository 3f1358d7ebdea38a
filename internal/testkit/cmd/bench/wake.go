package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/emersion/go-smtp"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/door/api"
	"agenticmail/internal/testkit/rig"
)

// instant makes the stand-in host answer at once, with the time at which it started.
var instant = rig.Options{StandIn: true, Env: []string{"STANDIN_INSTANT=1"}}

func wake(t rig.T) []row {
	const n = 300
	r := rig.Start(t, instant)
	w := waker{r, r.SMTP("operator")}
	var first, followUp samples
	for i := range n {
		agent := fmt.Sprint("agent", i)
		r.Agent(agent, "codex")
		took, answer := w.wake(agent, "")
		first = append(first, took)
		took, _ = w.wake(agent, answer)
		followUp = append(followUp, took)
	}
	alone := interleave(n, func() time.Duration {
		cmd := r.Command("standin", "exec")
		began := time.Now()
		out, _ := timed(t, cmd)
		return startTime(t, out).Sub(began)
	})[0]
	report := func(measure string, s samples) row {
		return row{
			measure, "p50 " + ms(s.median()) + ", p99 " + ms(s.percentile(99)), "spawning it " + ms(alone.median()), "p50 5 ms, p99 50 ms",
			s.median() <= 5*time.Millisecond && s.percentile(99) <= 50*time.Millisecond,
		}
	}
	return []row{report("End of DATA to host process, first mail", first), report("End of DATA to host process, follow-up", followUp)}
}

type waker struct {
	*rig.Rig
	client *smtp.Client
}

// wake mails an agent. It gives the time from the end of DATA to the start of
// the host's process, and the id of the answer.
func (w waker) wake(agent, inReplyTo string) (time.Duration, string) {
	mail := fourKB("operator@localhost", agent+"@localhost")
	if inReplyTo != "" {
		mail = "In-Reply-To: <" + inReplyTo + ">\r\n" + mail
	}
	check(w.T, w.client.Mail("operator@localhost", nil))
	check(w.T, w.client.Rcpt(agent+"@localhost", nil))
	data, err := w.client.Data()
	check(w.T, err)
	_, err = io.WriteString(data, mail)
	check(w.T, err)
	ended := time.Now()
	check(w.T, data.Close())

	// Asking sooner would compete with what is measured.
	time.Sleep(20 * time.Millisecond)
	request := rig.Call(w.Rig, api.Inbox, mails.InboxQuery{Account: agent, Limit: 1})[0].Request
	answer, err := api.Follow.Last(context.Background(), w.Client, admin.ByID{ID: request})
	check(w.T, err)
	return startTime(w.T, answer.Text).Sub(ended), answer.Answer.MessageID
}

func startTime(t rig.T, said string) time.Time {
	_, said, _ = strings.Cut(said, "started at ")
	said, _, _ = strings.Cut(said, ".")
	micros, err := strconv.ParseInt(said, 10, 64)
	check(t, err)
	return time.UnixMicro(micros)
}

// fourKB is a plain mail of 4 KB with an id of its own.
func fourKB(from, to string) string {
	head := fmt.Sprintf("From: %s\r\nTo: %s\r\nSubject: A request\r\nDate: %s\r\nMessage-ID: <%s@bench>\r\n\r\n", from, to, time.Now().Format(time.RFC1123Z), rand.Text())
	return head + strings.Repeat("Please look into why the nightly build fails, and fix it if you can.\r\n", 60)[:4094-len(head)] + "\r\n"
}
