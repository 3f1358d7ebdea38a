package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/emersion/go-smtp"

	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/rig"
)

const (
	senders = 8
	// backlog bounds the mail that no turn has seen yet, so that faults are
	// spread over the turns as well as over the intake.
	backlog = 300
	// pause paces whatever waits or tries again.
	pause = 20 * time.Millisecond
)

// job is one mail, and how its agent goes about it.
type job struct {
	number                 int
	agent, inReplyTo, text string
	// step is what the model does before it answers, if anything.
	step *model.Reply
	// The model then waits until held is closed, if there is one, and thinks for a time.
	held   chan struct{}
	thinks time.Duration
	// byDaemon marks a command or a verdict, which no model answers.
	byDaemon bool
	// stops is the job that this one is to cancel.
	stops *job
	// story is nil for plain mail.
	story *story

	// seen is set once a model has been shown the mail, and worked once it has taken its step.
	acknowledged, seen, worked atomic.Bool
}

func (j *job) messageID() string { return fmt.Sprintf("job-%d@soak", j.number) }

// workload is the mail of a run: what is sent, and what the model does with it.
type workload struct {
	// jobs begins with the plain ones, which are sent without waiting for any answer. The rest belong to stories.
	jobs  []*job
	plain int
	// stories are listed under the plain job after which they begin.
	stories map[int][]*story
	// stride is the mail that goes on arriving during one fault.
	stride int

	// These count plain jobs: allowed and taken those that senders may take, and have.
	allowed, taken, sent, seen atomic.Int64
	// deferred counts SMTP's 4xx answers, and broken the connections that were lost.
	deferred, broken atomic.Int64
	// steered counts the final messages that follow a reply which joined the turn.
	steered atomic.Int64
}

func agentName(n int) string { return fmt.Sprint("agent", n) }

func newWorkload(s settings, random *rand.Rand) *workload {
	w := &workload{plain: s.mails, stride: max(senders, s.mails/(s.kills+s.freezes+s.cuts+s.restarts+1))}
	for n, mayFollow := 0, false; n < s.mails; n++ {
		agent, roll := random.IntN(s.accounts), random.IntN(100)
		j := w.add(agentName(agent), "Please do it.")
		switch {
		case roll < 15 && mayFollow: // merged into one turn if the agent is busy, or else steering it
			j.agent, j.inReplyTo = w.jobs[n-1].agent, w.jobs[n-1].messageID()
		case roll >= 97:
			helper := agentName((agent + 1 + random.IntN(s.accounts-1)) % s.accounts)
			j.step = new(model.Tool("send_email", map[string]string{"to": helper, "subject": fmt.Sprint("help ", n), "text": "Please help."}))
		case roll >= 94: // a process that tries to outlive the turn
			j.step = new(model.Shell(`touch stray; nohup tail -f "$PWD/stray" >/dev/null 2>&1 &`))
		}
		if mayFollow = roll < 97; random.IntN(5) == 0 {
			j.thinks = time.Duration(random.IntN(400)) * time.Millisecond
		}
	}
	w.planStories(s, random)
	return w
}

func (w *workload) add(agent, text string) *job {
	j := &job{number: len(w.jobs), agent: agent, text: text}
	w.jobs = append(w.jobs, j)
	return j
}

// allow lets the senders go on up to a job.
func (w *workload) allow(upTo int) {
	w.allowed.Store(max(w.allowed.Load(), int64(min(upTo, w.plain))))
}

// exhausted lets a few more jobs go if turns have seen all that were allowed,
// and reports whether there are none left.
func (w *workload) exhausted() bool {
	if w.seen.Load() == w.allowed.Load() {
		w.allow(int(w.allowed.Load()) + 1)
	}
	return int(w.seen.Load()) == w.plain
}

func (w *workload) awaitSent(t rig.T, count int) {
	if !awaitProgress(t, "the mail is acknowledged", func() int { return max(0, count-int(w.sent.Load())) }) {
		t.Fatalf("the run cannot go on")
	}
}

// start submits the jobs as they are allowed, and begins the stories. Like any
// mail client, a sender repeats a mail until it gets a 250, and never afterwards.
func (w *workload) start(t rig.T, c *cluster) (wait func()) {
	var sending, reading sync.WaitGroup
	ctx, cancel := context.WithCancel(context.Background())
	end := func() {
		cancel()
		sending.Wait()
		reading.Wait()
	}
	t.Cleanup(end)
	in := &inbox{cluster: c, mails: map[string][]letter{}}
	reading.Go(func() { in.watch(ctx) })
	for range senders {
		sending.Go(func() {
			s := sender{cluster: c}
			defer s.hangUp()
			for n := w.taken.Add(1) - 1; int(n) < w.plain && ctx.Err() == nil; {
				if n >= w.allowed.Load() || n >= w.seen.Load()+backlog || !w.submit(t, &s, w.jobs[n]) {
					time.Sleep(pause)
					continue
				}
				for _, story := range w.stories[int(n)] {
					sending.Go(func() { story.play(&person{ctx: ctx, t: t, workload: w, inbox: in, sender: sender{cluster: c}}) })
				}
				w.sent.Add(1)
				n = w.taken.Add(1) - 1
			}
		})
	}
	return func() {
		sending.Wait()
		end()
	}
}

// submit makes one try at sending a job, and reports whether it was acknowledged.
func (w *workload) submit(t rig.T, s *sender, j *job) bool {
	err := s.submit(j)
	refusal, refused := errors.AsType[*smtp.SMTPError](err)
	switch {
	case err == nil:
		j.acknowledged.Store(true)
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

// awaitProgress waits until nothing is left, and fails t if that stops changing.
func awaitProgress(t rig.T, what string, left func() int) (done bool) {
	last, since := -1, time.Now()
	for now := left(); now != 0; now = left() {
		if now != last {
			last, since = now, time.Now()
		} else if time.Since(since) > rig.Patience {
			t.Errorf("gave up waiting until %s: %d left", what, now)
			return false
		}
		time.Sleep(pause)
	}
	return true
}

func check(t rig.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
