package dispatcher

import (
	"context"
	"log/slog"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/store"
)

// renewals is how often a lease is renewed within its own length.
const renewals = 4

// deadline is when the turn's processes must be dead, if the lease was last
// renewed by a write that began at asked. It leaves a margin for the killing.
func (j *job) deadline(asked time.Time) time.Time {
	return asked.Add(time.Duration(j.config.Dispatcher.Lease) * 9 / 10)
}

// tend looks after a turn until its processes have gone: it renews the lease,
// saves the transcript, and stops the turn if someone else has ended it.
func (j *job) tend(gone <-chan struct{}, deadlines chan time.Time, stop context.CancelCauseFunc) {
	ctx := context.Background()
	changed, unsubscribe := j.store.Subscribe(store.TurnOf(j.turn.ID))
	defer unsubscribe()
	renew := time.NewTicker(time.Duration(j.config.Dispatcher.Lease) / renewals)
	defer renew.Stop()
	slow := time.After(time.Duration(j.config.Dispatcher.AckAfter))
	var save <-chan time.Time

	for {
		var err error
		select {
		case <-gone:
			return
		case <-renew.C:
			if err = j.renew(ctx, deadlines); err == nil {
				err = j.stopIfEnded(ctx, stop)
			}
		case <-changed:
			err = j.stopIfEnded(ctx, stop)
		case <-j.transcript.added:
			if save == nil {
				save = time.After(transcriptDelay)
			}
		case <-save:
			save = nil
			j.transcript.flush(func(events []store.Event, used hosts.Usage) bool {
				err = j.store.Write(ctx, func(tx *store.Tx) error {
					tx.AddEvents(events)
					tx.Spend(j.turn.ID, used)
					return nil
				})
				return err == nil
			})
		case <-slow:
			err = j.store.Write(ctx, func(tx *store.Tx) error { return j.opts.Office.Acknowledge(tx, j.turn.ID) })
		}
		if err != nil {
			slog.Error("cannot tend a turn", "turn", j.turn.ID, "error", err)
		}
	}
}

// renew extends the lease, and only then the processes' deadline. If it cannot,
// they are killed before another node may take the account.
func (j *job) renew(ctx context.Context, deadlines chan time.Time) error {
	asked, held := time.Now(), false
	err := j.store.Write(ctx, func(tx *store.Tx) error {
		held = tx.Renew(j.turn.ID, time.Duration(j.config.Dispatcher.Lease))
		return nil
	})
	if err == nil && held {
		select {
		case <-deadlines: // not yet read, and now out of date
		default:
		}
		deadlines <- j.deadline(asked)
	}
	return err
}

func (j *job) stopIfEnded(ctx context.Context, stop context.CancelCauseFunc) error {
	if j.settling.Load() {
		return nil
	}
	return j.store.Read(ctx, func(tx *store.Tx) error {
		if turn, ok := tx.Turn(j.turn.ID); ok && turn.State != store.TurnRunning && !j.settling.Load() {
			stop(&hosts.Failure{Kind: hosts.Interrupted, Message: turn.Error})
		}
		return nil
	})
}
