package main

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"time"

	"agenticmail/internal/admin/purges"
	"agenticmail/internal/door/api"
	"agenticmail/internal/post"
	"agenticmail/internal/testkit/model"
)

// outcome is how a story has ended.
type outcome string

const (
	steered   outcome = "replied to a running turn"
	stopped   outcome = "stopped"
	decided   outcome = "decided"
	purged    outcome = "purged"
	merged    outcome = "merged"
	discarded outcome = "discarded"
	leftOpen  outcome = "left open"
	setAside  outcome = "stopped on a branch"
)

// story is a thread in which the operator waits for something, and acts on it.
type story struct {
	play func(*person)
	// outcome is empty until the story has been played to its end.
	outcome outcome
	// answered counts the answers that a purge has deleted.
	answered int

	// repo is the number of the repository that the story works on, and branch the thread's.
	repo   int
	branch string
	// kept are the commits that answers have named, by the file that each adds, and dropped the files that /undo took back.
	kept    map[string]string
	dropped []string
}

// planStories spreads the stories over the first four fifths of the mail, so that they end among the faults.
func (w *workload) planStories(s settings, random *rand.Rand) {
	w.stories = map[int][]*story{}
	plan := func(count int, kinds ...func(*story, string, *rand.Rand)) {
		for i := range count {
			st, after := new(story), random.IntN(max(1, s.mails*4/5))
			st.repo, w.stories[after] = random.IntN(s.nodes), append(w.stories[after], st)
			first := len(w.jobs)
			kinds[i%len(kinds)](st, agentName(random.IntN(s.accounts)), random)
			for _, j := range w.jobs[first:] {
				j.story = st
			}
		}
	}
	plan(s.stories, w.steering, w.stopping, w.deciding)
	plan(s.purges, w.purging)
	plan(s.branches, w.branching("/merge"), w.branching("/undo"), w.branching("/merge"), w.stoppingABranch,
		w.branching("/discard"), w.branching("/merge"), w.branching(""), w.branching("/merge"))
}

// moment is short enough for a mail to race the end of a turn.
func moment(random *rand.Rand) time.Duration {
	return time.Duration(random.IntN(40)) * time.Millisecond
}

func (w *workload) command(agent, text string) *job {
	j := w.add(agent, text)
	j.byDaemon = true
	return j
}

// steering replies to a turn that is about to end, or else to one that has time to take the reply.
func (w *workload) steering(st *story, agent string, random *rand.Rand) {
	first, second := w.add(agent, "Please do it."), w.add(agent, "And this.")
	first.held, first.thinks, second.inReplyTo = make(chan struct{}), moment(random), first.messageID()
	if random.IntN(2) == 0 {
		first.thinks += time.Second
	}
	st.play = func(p *person) {
		p.send(first)
		p.until(first, "a turn has it", first.worked.Load)
		p.send(second)
		close(first.held)
		p.answer(second, second.number)
		st.outcome = steered
	}
}

// stopping stops a turn that would never end, or else one that is about to.
func (w *workload) stopping(st *story, agent string, random *rand.Rand) {
	first, stop := w.add(agent, "Please do it."), w.command(agent, "/stop")
	first.held, first.thinks, stop.stops, stop.inReplyTo = make(chan struct{}), moment(random), first, first.messageID()
	races := random.IntN(2) == 0
	st.play = func(p *person) {
		p.send(first)
		if p.until(first, "a turn has it", first.worked.Load); races {
			close(first.held)
		}
		p.send(stop)
		p.answer(stop)
		st.outcome = stopped
	}
}

// deciding has the agent ask for access, and says yes or no by mail.
func (w *workload) deciding(st *story, agent string, random *rand.Rand) {
	yes := random.IntN(2) == 0
	first, verdict := w.add(agent, "Please do it."), w.command(post.DaemonName, map[bool]string{true: "yes", false: "no"}[yes])
	first.step = new(model.Tool("request_access", map[string]any{"reason": "The job needs it.", "network": true}))
	st.play = func(p *person) {
		p.send(first)
		subject := fmt.Sprint("job ", first.number)
		p.reply(p.await(first, subject), verdict)
		p.answer(verdict, "Done: ")
		p.answer(first, "Granted: ", yes)
		if questions := len(p.inbox.under(subject)); questions != 1 {
			p.giveUp("job %d: the operator was asked %d times", first.number, questions)
		}
		st.outcome = decided
	}
}

// secret begins the words that a purge must leave nowhere.
const secret = "xyzzy"

// purging deletes a thread, and then sends its mail again, which must not run.
func (w *workload) purging(st *story, agent string, _ *rand.Rand) {
	first := w.add(agent, fmt.Sprint("Keep ", secret, len(w.jobs), " to yourself."))
	st.play = func(p *person) {
		p.send(first)
		thread := p.answer(first, first.number).Thread
		p.until(first, "it is purged", func() bool {
			_, err := call(p.ctx, p.cluster, api.Purge, purges.Choice{Thread: thread})
			return err == nil || strings.Contains(err.Error(), "there is no thread") // after a try whose answer was lost
		})
		st.answered = len(p.inbox.under(first.messageID()))
		p.send(first)
		st.outcome = purged
	}
}

// edit is a job that adds a file of its own to its thread's branch.
func (w *workload) edit(st *story) *job {
	j := w.add(coderName(st.repo), "Please add a file.")
	j.step = new(model.Shell(fmt.Sprintf("echo %d >%s", j.number, j.file())))
	return j
}

func (j *job) file() string { return fmt.Sprint("file", j.number) }

var reported = regexp.MustCompile(`Branch (\S+), commit (\w+), against main\.\s+Verification passed`)

// keep notes the commit that a job's answer names.
func (st *story) keep(p *person, j *job) letter {
	answer := p.answer(j, j.file())
	match := reported.FindStringSubmatch(answer.text)
	if match == nil {
		p.giveUp("job %d: the answer names no verified commit:\n%s", j.number, answer.text)
	}
	st.branch, st.kept[j.file()] = match[1], match[2]
	return answer
}

// branching makes a commit or two, and ends with a command, if any. After /undo it merges.
func (w *workload) branching(ending string) func(*story, string, *rand.Rand) {
	return func(st *story, _ string, random *rand.Rand) {
		edits := []*job{w.edit(st)}
		if ending == "/undo" || random.IntN(3) == 0 {
			edits = append(edits, w.edit(st))
		}
		agent := coderName(st.repo)
		undo, merge, discard := w.command(agent, "/undo"), w.command(agent, "/merge"), w.command(agent, "/discard")
		st.kept = map[string]string{}
		st.play = func(p *person) {
			var last letter
			for _, j := range edits {
				p.reply(last, j)
				last = st.keep(p, j)
			}
			switch ending {
			case "/undo":
				p.reply(last, undo)
				last, st.dropped = p.answer(undo, "is undone"), []string{edits[1].file()}
				delete(st.kept, edits[1].file())
				fallthrough
			case "/merge":
				p.reply(last, merge)
				p.answer(merge, "Merged ", st.branch)
				st.outcome = merged
			case "/discard":
				p.reply(last, discard)
				p.answer(discard, "is discarded")
				st.outcome = discarded
			default:
				st.outcome = leftOpen
			}
		}
	}
}

// stoppingABranch stops a thread's second turn once it has written its file.
func (w *workload) stoppingABranch(st *story, _ string, _ *rand.Rand) {
	first, second, stop := w.edit(st), w.edit(st), w.command(coderName(st.repo), "/stop")
	second.held, stop.stops, stop.inReplyTo = make(chan struct{}), second, second.messageID()
	st.kept, st.dropped = map[string]string{}, []string{second.file()}
	st.play = func(p *person) {
		p.send(first)
		p.reply(st.keep(p, first), second)
		p.until(second, "a turn has written its file", second.worked.Load)
		p.send(stop)
		p.answer(stop, "Stopped the work")
		st.outcome = setAside
	}
}
