package command

import (
	"slices"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/config"
	"agenticmail/internal/flow/branch"
	"agenticmail/internal/post"
	"agenticmail/internal/settle"
	"agenticmail/internal/store"
	"agenticmail/internal/text/term"
	"agenticmail/internal/work"
)

// What a status shows. A step's length is in characters.
const (
	maxListed  = 20
	maxSteps   = 5
	stepLength = 160
	// stepsWithin is how many of a transcript's last events are searched for steps.
	stepsWithin = 50
)

// report is what /status says.
type report struct {
	Work []activity
	More int
	// Grants are the thread's, for those who may see details.
	Grants []store.Block
	// Last is the thread's latest turn, if nothing is under way.
	Last *progress
	// Ignored is set if the mail has text below the command.
	Ignored bool
}

// activity is one request that is under way.
type activity struct {
	store.Request
	// Turn is set while it runs. Otherwise it waits for a person's answer to a Block, for some agents, or for a Reason.
	Turn    *progress
	Block   *store.Block
	Details bool
	Awaited []string
	Reason  string
	// Standing is set for an improvement.
	Standing string
}

type progress struct {
	store.Turn
	Took  time.Duration
	Steps []string
}

// reporter answers /status. shared is set if the store can have several nodes.
type reporter struct {
	config *config.Live
	shared bool
}

func (s reporter) status(tx *store.Tx, o *post.Office, command store.Request) error {
	// Steps hold commands and paths, which an outside sender does not get. Nor do they hear of others' work.
	details := o.SeesDetails(command)
	// A person hears of all the work in their threads, but gets only the steps of their own.
	own := func(r store.Request) bool { return command.Outsider == "" || r.Outsider == command.Outsider }
	all := slices.DeleteFunc(tx.ThreadWork(command.Thread), func(r store.Request) bool {
		return r.Mail == command.Mail || !own(r) && (!details || !tx.Sees(command.Viewer(), r.Thread))
	})
	q, out := settle.ReadQueue(tx, s.config.Get(), s.shared), report{More: max(0, len(all)-maxListed), Ignored: post.HasRest(tx, command)}
	for _, r := range all[:len(all)-out.More] {
		out.Work = append(out.Work, describe(q, r, details && own(r)))
	}
	if details {
		out.Grants = tx.Grants(command.Thread)
	}
	if len(all) == 0 && details {
		turns := tx.SearchTurns(store.TurnSearch{Thread: command.Thread, Window: store.Window{Limit: maxListed}})
		if i := slices.IndexFunc(turns, store.Turn.HasModel); i >= 0 {
			out.Last = &progress{Turn: turns[i], Took: turns[i].EndedAt.Sub(turns[i].StartedAt).Round(time.Second)}
		}
	}
	return o.Answer(tx, command, store.Answered, text("status", out))
}

func describe(q *settle.Queue, r store.Request, details bool) activity {
	a := activity{Request: r, Details: details}
	for _, sub := range work.Outstanding(q.Tx, r.ID) {
		a.Awaited = append(a.Awaited, sub.Account)
	}
	if im, ok := q.Tx.ImprovementFor(r); ok {
		a.Standing = branch.Standing(im)
	}
	switch turn := q.Busy[r.Lane]; {
	case turn.Request == r.ID && turn.State == store.TurnRunning:
		a.Turn = &progress{Turn: turn, Took: q.Tx.Now().Sub(turn.StartedAt).Round(time.Second)}
		if details {
			a.Turn.Steps = lastSteps(q.Tx, turn.ID)
		}
	case r.State == store.RequestBlocked:
		b, _ := q.Tx.BlockOn(r.ID)
		a.Block = &b
	case r.State == store.RequestQueued:
		if why := q.Why(r, false); details {
			a.Reason = why.Advice()
		} else if why.Kind != "" {
			a.Reason = why.Reason()
		}
	}
	return a
}

// lastSteps gives a turn's latest steps as single lines, oldest first.
func lastSteps(tx *store.Tx, turn int64) (steps []string) {
	for _, e := range tx.LatestEvents(turn, store.Window{Limit: stepsWithin}) {
		if e.Kind != hosts.Output && e.Kind != hosts.Thinking && len(steps) < maxSteps {
			steps = append(steps, string(e.Kind)+": "+term.Line(e.Text, stepLength))
		}
	}
	slices.Reverse(steps)
	return steps
}
