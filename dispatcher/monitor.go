package dispatcher

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/store"
)

// renewals is how often a lease is renewed within its own length.
const renewals = 4

// deadline is when the turn's processes must be dead, if the lease was last
// renewed by a write that began at asked. It leaves a margin for the killing.
func (t *turnRun) deadline(asked time.Time) time.Time {
	return asked.Add(time.Duration(t.config.Dispatcher.Lease) * 9 / 10)
}

// lease passes a turn's deadline on to its processes, which run one after another.
type lease struct {
	lock string

	mu       sync.Mutex
	deadline time.Time
	// until is read by the latest process.
	until chan time.Time
}

// leash ties the turn's next process to the lease.
func (l *lease) leash() hosts.Leash {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.until = make(chan time.Time, 1)
	l.until <- l.deadline
	return hosts.Leash{Lock: l.lock, Until: l.until, Latest: l}
}

func (l *lease) Deadline() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.deadline
}

func (l *lease) extend(deadline time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.deadline = deadline; l.until == nil {
		return
	}
	select {
	case <-l.until: // not yet read, and now out of date
	default:
	}
	l.until <- deadline
}

// watch looks after a turn and its lease until unwatch is called.
func (t *turnRun) watch(stop context.CancelCauseFunc) (unwatch func()) {
	t.lease.lock = t.opts.Home.LaneLock(t.lane.Name)
	t.lease.extend(t.deadline(t.claimed))
	if time.Since(t.claimed) > time.Duration(t.config.Dispatcher.Lease)/renewals { // the claim waited for a slow write
		t.renew()
	}
	t.transcript.added = make(chan struct{}, 1)
	done := make(chan struct{})
	var watchers sync.WaitGroup
	// They are apart because monitor waits for the writer, and a renewal must not.
	watchers.Go(func() { t.keepLease(done) })
	watchers.Go(func() { t.monitor(done, stop) })
	return func() {
		close(done)
		watchers.Wait()
	}
}

func (t *turnRun) keepLease(done <-chan struct{}) {
	for due := time.Tick(time.Duration(t.config.Dispatcher.Lease) / renewals); ; {
		select {
		case <-done:
			return
		case <-due:
			t.renew()
		}
	}
}

// renew extends the lease, and only then the processes' deadline. If it
// cannot, they are killed before another node may take the lane.
func (t *turnRun) renew() {
	asked := time.Now()
	if held, err := t.store.Renew(t.turn, time.Duration(t.config.Dispatcher.Lease)); err != nil {
		slog.Error("cannot renew a lease", "turn", t.turn.ID, "error", err)
	} else if held {
		t.lease.extend(t.deadline(asked))
	}
}

// monitor saves the transcript, and stops the turn if someone else has ended it.
func (t *turnRun) monitor(done <-chan struct{}, stop context.CancelCauseFunc) {
	ctx := context.Background()
	changed, unsubscribe := t.store.Subscribe(store.TurnOf(t.turn.ID))
	defer unsubscribe()
	// A signal can be missed, as when the turn is ended before this subscribes.
	recheck := time.Tick(time.Duration(t.config.Dispatcher.Lease) / renewals)
	slow := time.After(time.Duration(t.config.Dispatcher.AckAfter))
	var save <-chan time.Time

	for {
		var err error
		select {
		case <-done:
			return
		case <-recheck:
			err = t.stopIfEnded(ctx, stop)
		case <-changed:
			err = t.stopIfEnded(ctx, stop)
		case <-t.transcript.added:
			if save == nil {
				save = time.After(transcriptDelay)
			}
		case <-save:
			save = nil
			err = t.saveEvents(ctx)
		case <-slow:
			err = t.store.Write(ctx, func(tx *store.Tx) error { return t.opts.Office.Acknowledge(tx, t.turn.ID) })
		}
		if err != nil {
			slog.Error("cannot monitor a turn", "turn", t.turn.ID, "error", err)
		}
	}
}

func (t *turnRun) stopIfEnded(ctx context.Context, stop context.CancelCauseFunc) error {
	if t.settling.Load() {
		return nil
	}
	return t.store.View(ctx, func(tx *store.Tx) {
		if turn, ok := tx.Turn(t.turn.ID); ok && (turn.State != store.TurnRunning || t.displaced(tx)) && !t.settling.Load() {
			stop(&hosts.Failure{Kind: hosts.Interrupted, Message: turn.Error})
		}
	})
}
