package trigger

import (
	"context"
	"errors"
	"time"

	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

const (
	// One run takes at most eventsPerRun, and no more once they have bytesPerRun.
	eventsPerRun = 100
	bytesPerRun  = 4 << 20
	// retryPause is the wait after a run could not be sent.
	retryPause = time.Minute
)

// Run sends each trigger's waiting events when they are due, until ctx ends.
func Run(ctx context.Context, s *store.Store, o *post.Office) error {
	due := func(tx *store.Tx) time.Time {
		t, _ := tx.NextTrigger()
		return t.NextAt
	}
	s.WhenDue(ctx, "run a trigger", due, func() error { return runNext(ctx, s, o) }, store.Triggers, store.Requests, store.Turns)
	return nil
}

// runNext makes the mail of the trigger that is due first, and then sends it.
func runNext(ctx context.Context, s *store.Store, o *post.Office) error {
	var t store.Trigger
	events, err := store.Get(ctx, s, func(tx *store.Tx) []store.TriggerEvent {
		if t, _ = tx.NextTrigger(); t.NextAt.After(tx.Now()) {
			return nil
		}
		return tx.OldestEvents(t.Name, eventsPerRun, bytesPerRun)
	})
	if err != nil || len(events) == 0 {
		return err
	}
	d, sent, fault := draft(t, events)
	if fault == nil {
		var done func()
		done, fault = post.Prepare(ctx, s, &d)
		defer done()
	}
	return s.Write(ctx, func(tx *store.Tx) error {
		if !tx.HasEvent(events[0].ID) { // another node has sent it, or the trigger is gone
			return nil
		}
		t, _ := tx.Trigger(t.Name)
		err := fault
		if err == nil {
			err = tx.Attempt(func(tx *store.Tx) error { return send(tx, o, t, d, events[sent-1].ID) })
		}
		if err == nil || errors.Is(err, store.ErrUnavailable) {
			return err
		}
		t.Problem, t.NextAt = err.Error(), tx.Now().Add(retryPause)
		tx.SaveTrigger(&t)
		return tell(tx, o, t, "cannot run", text("broken", t))
	})
}

// send posts a run's mail, which carries the events up to an id.
func send(tx *store.Tx, o *post.Office, t store.Trigger, d email.Draft, last int64) error {
	receipt, err := o.SendStanding(tx, t.Account, t.Deliver, t.Name, d)
	if err != nil {
		return err
	}
	tx.DeleteEvents(t.Name, last)
	t.Runs, t.Request, t.Problem, t.NextAt = withRun(t.Runs, tx.Now()), receipt.Deliveries[0].Request, "", time.Time{}
	if waiting, _ := tx.WaitingEvents(t.Name); waiting > 0 {
		t.NextAt = nextRun(t.Runs, tx.Now())
	}
	tx.SaveTrigger(&t)
	if len(t.Runs) < runsPerDay {
		return nil
	}
	return tell(tx, o, t, "has reached its limit for a day", text("spent", t))
}
