package dispatcher

import (
	"context"
	"errors"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/post"
	"agenticmail/internal/schema"
	"agenticmail/internal/settle"
	"agenticmail/internal/store"
)

// runModel runs the host's CLI within the account's timeout. It returns as soon
// as the outcome is known, and t.processes waits for the CLI to exit.
func (t *turnRun) runModel(ctx, life context.Context, turn hosts.Turn) hosts.Outcome {
	if failure := t.admit(ctx, turn); failure != nil {
		return hosts.Outcome{Failure: failure}
	}
	timeout := t.config.Timeout(t.account.Persona)
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(timeout),
		&hosts.Failure{Kind: settle.Timeout, Message: "the turn did not finish within its timeout of " + timeout.String()})
	ctx, stop := context.WithCancelCause(ctx)
	turn.Leash, turn.MaxCostUSD = t.lease.leash(), t.costLeft(ctx)
	finished := make(chan hosts.Outcome, 1)
	dog := &watchdog{patience: time.Duration(t.config.Dispatcher.Stuck)}
	listen := t.listener(life, dog, stop, finished)
	t.processes.Go(func() {
		defer cancel()
		t.runHost(ctx, turn, listen)
	})
	outcome := <-finished
	// The host knows only that it was stopped. We know why.
	if cause, ok := errors.AsType[*hosts.Failure](context.Cause(ctx)); ok && outcome.Failure != nil {
		outcome.Failure = dog.explain(cause)
	} else if outcome.Failure != nil && outcome.Failure.Kind == hosts.OverCost {
		outcome.Failure = &hosts.Failure{Kind: post.DailyLimit, Message: t.opts.Office.CostSpent()}
	}
	if !t.steering.overtook { // or "I have asked" would count as the answer that makes the question needless
		outcome.Text = schema.Bare(t.account.Persona.OutputSchema, finalWords(outcome, t.request.OutputSchema))
	}
	t.modelRuns++
	t.used.Add(outcome.Usage)
	t.session.Spent.Add(outcome.Usage)
	t.transcript.count(t.used)
	return outcome
}

// listener records the host's events, and passes its outcome on.
func (t *turnRun) listener(life context.Context, dog *watchdog, stop context.CancelCauseFunc, finished chan<- hosts.Outcome) func(hosts.Event) {
	earlier, used := t.used, t.used
	return func(e hosts.Event) {
		switch e.Kind {
		case hosts.SessionKnown:
			if e.Text == t.session.ID {
				return // it is stored already
			}
			t.session.ID, t.session.Spent = e.Text, hosts.Usage{}
			_ = t.retrying(life, t.store.In(t.ownScope()), func(tx *store.Tx) error {
				t.keepSession(tx)
				return nil
			})
		case hosts.Counted:
			used = e.Usage
			used.Add(earlier)
			t.transcript.count(used)
		case hosts.LimitsKnown:
			t.saveLimits(life, e.Subscription.Limits)
		case hosts.Delivered:
			t.join(life, e.Text)
		case hosts.Finished:
			if f := e.Outcome.Failure; f != nil && f.Kind == hosts.Interrupted {
				t.markShown(life)
			}
			finished <- *e.Outcome
		default:
			t.transcript.add(t.turn.ID, e)
			if t.branch != nil {
				t.branch.Observe(e)
			}
			if stuck := dog.observe(e, time.Now()); stuck != nil {
				stop(stuck)
			}
		}
		if e.Kind == hosts.Message || e.Kind == hosts.Command || e.Kind == hosts.Tool {
			t.markShown(life)
		}
		if e.Kind == hosts.Command || e.Kind == hosts.Tool || e.Kind == hosts.Output || e.Continues {
			if over := t.overLimit(life, used); over != nil {
				stop(over)
			}
		}
	}
}
