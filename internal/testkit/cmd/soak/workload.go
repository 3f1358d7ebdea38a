package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/rig"
)

const (
	senders = 8
	// backlog bounds the mail that no turn has seen yet, so that faults are
	// spread over the turns as well as over the intake.
	backlog = 300
)

// job is one mail, and how its agent goes about it.
type job struct {
	agent int
	// follows is the job in whose thread this one is sent, or -1. Those that
	// find their agent busy are merged into one turn.
	follows int
	thinks  time.Duration
	// strays starts a process that tries to outlive the turn.
	strays bool
	// asks is the agent whose answer the job needs first, or -1.
	asks int

	seen atomic.Bool
}

// workload is the mail of a run: what is sent, and what the model does with it.
type workload struct {
	jobs []job
	// stride is the mail that goes on arriving during one fault.
	stride int

	// allowed and taken count the jobs that senders may take, and have.
	allowed, taken, seen atomic.Int64
	// deferred counts SMTP's 4xx answers, and broken the connections that were lost.
	acknowledged, deferred, broken atomic.Int64
}

func agentName(n int) string { return fmt.Sprint("agent", n) }

func newWorkload(s settings, random *rand.Rand) *workload {
	w := &workload{jobs: make([]job, s.mails), stride: max(senders, s.mails/(s.kills+s.freezes+s.restarts+1))}
	for n := range w.jobs {
		j := &w.jobs[n]
		j.agent, j.follows, j.asks = random.IntN(s.accounts), -1, -1
		switch roll := random.IntN(100); {
		case roll < 15 && n > 0 && w.jobs[n-1].asks < 0:
			j.agent, j.follows = w.jobs[n-1].agent, n-1
		case roll >= 97:
			j.asks = (j.agent + 1 + random.IntN(s.accounts-1)) % s.accounts
		case roll >= 94:
			j.strays = true
		}
		if random.IntN(5) == 0 {
			j.thinks = time.Duration(random.IntN(400)) * time.Millisecond
		}
	}
	return w
}

// subjects finds a prompt's mail. "Re: help" is the answer that a job asked for.
var subjects = regexp.MustCompile(`(?m) Subject: "(job|help|Re: help) (\d+)"$`)

// script ends each turn by naming the jobs that it was shown.
func (w *workload) script(r model.Request) model.Reply {
	final := []string{"Done:"}
	for _, match := range subjects.FindAllStringSubmatch(r.Prompt, -1) {
		n, _ := strconv.Atoi(match[2])
		j := &w.jobs[n]
		final = append(final, match[2])
		if match[1] != "job" {
			continue
		}
		if !j.seen.Swap(true) {
			w.seen.Add(1)
		}
		switch first := len(r.Results) == 0; {
		case first && j.asks >= 0:
			return model.Tool("send_email", map[string]string{"to": agentName(j.asks), "subject": "help " + match[2], "text": "Please help."})
		case first && j.strays:
			return model.Shell(`touch stray; nohup tail -f "$PWD/stray" >/dev/null 2>&1 &`)
		}
		select {
		case <-time.After(j.thinks):
		case <-r.Context().Done():
		}
	}
	return model.Say(strings.Join(final, " "))
}

// allow lets the senders go on up to a job.
func (w *workload) allow(upTo int) {
	w.allowed.Store(max(w.allowed.Load(), int64(min(upTo, len(w.jobs)))))
}

// exhausted lets a few more jobs go if turns have seen all that were allowed,
// and reports whether there are none left.
func (w *workload) exhausted() bool {
	if w.seen.Load() == w.allowed.Load() {
		w.allow(int(w.allowed.Load()) + 1)
	}
	return int(w.seen.Load()) == len(w.jobs)
}

func (w *workload) awaitSent(t rig.T, count int) {
	awaitProgress(t, "the mail is acknowledged", func() int { return max(0, count-int(w.acknowledged.Load())) })
}

// startSenders submits the jobs as they are allowed. Like any mail client, a
// sender repeats a mail until it gets a 250, and never afterwards.
func (w *workload) startSenders(t rig.T, c *cluster) *sync.WaitGroup {
	var sending sync.WaitGroup
	var over atomic.Bool
	t.Cleanup(func() {
		over.Store(true)
		sending.Wait()
	})
	for range senders {
		sending.Go(func() {
			s := sender{cluster: c}
			defer s.hangUp()
			for n := w.taken.Add(1) - 1; int(n) < len(w.jobs) && !over.Load(); {
				if n < w.allowed.Load() && n < w.seen.Load()+backlog && w.tally(t, s.submit(int(n), &w.jobs[n])) {
					n = w.taken.Add(1) - 1
				} else {
					time.Sleep(20 * time.Millisecond)
				}
			}
		})
	}
	return &sending
}

// tally counts the result of one submission, and reports whether it was acknowledged.
func (w *workload) tally(t rig.T, err error) bool {
	refusal, refused := errors.AsType[*smtp.SMTPError](err)
	switch {
	case err == nil:
		w.acknowledged.Add(1)
	case errors.Is(err, errDown):
	case !refused:
		w.broken.Add(1)
	case refusal.Temporary():
		w.deferred.Add(1)
	default:
		t.Errorf("a mail was refused for good: %v", err)
	}
	return err == nil
}

var errDown = errors.New("the node is down")

// sender is one SMTP client. After any failure it tries another node.
type sender struct {
	cluster *cluster
	client  *smtp.Client
}

func messageID(n int) string { return fmt.Sprintf("job-%d@soak", n) }

func (s *sender) submit(n int, j *job) error {
	to := agentName(j.agent) + "@localhost"
	head := fmt.Sprintf("From: operator@localhost\r\nTo: %s\r\nSubject: job %d\r\nMessage-ID: <%s>\r\n", to, n, messageID(n))
	if j.follows >= 0 {
		head += "In-Reply-To: <" + messageID(j.follows) + ">\r\n"
	}
	err := s.connect()
	if err == nil {
		err = s.client.SendMail("operator@localhost", []string{to}, strings.NewReader(head+"\r\nPlease do it.\r\n"))
	}
	if err != nil {
		s.hangUp()
	}
	return err
}

func (s *sender) connect() (err error) {
	if s.client != nil {
		return nil
	}
	address := s.cluster.nodes[rand.IntN(len(s.cluster.nodes))].smtp.Load()
	if address == nil {
		return errDown
	}
	if s.client, err = smtp.Dial(*address); err != nil {
		return err
	}
	// Short enough to give up on a frozen node, which may still store the mail later.
	s.client.CommandTimeout, s.client.SubmissionTimeout = s.cluster.lease/2, s.cluster.lease/2
	return s.client.Auth(sasl.NewPlainClient("", "operator", s.cluster.password))
}

func (s *sender) hangUp() {
	if s.client != nil {
		s.client.Close()
		s.client = nil
	}
}

// awaitProgress waits until nothing is left, for as long as that keeps changing.
func awaitProgress(t rig.T, what string, left func() int) {
	last, since := -1, time.Now()
	for now := left(); now != 0; now = left() {
		if now != last {
			last, since = now, time.Now()
		} else if time.Since(since) > rig.Patience {
			t.Fatalf("gave up waiting until %s: %d left", what, now)
		}
		time.Sleep(20 * time.Millisecond)
	}
}
