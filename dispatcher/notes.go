package dispatcher

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"agenticmail/internal/settle"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/wait"
)

const (
	// notesPerWrite bounds the notes of one write, so that other mail gets its turn.
	notesPerWrite = 50
	// minNotePause keeps an ack_after near zero from making a busy loop.
	minNotePause = 50 * time.Millisecond
)

// noteWaitsUntil tells people why their mail has waited for ack_after, until ctx ends.
func (d *Dispatcher) noteWaitsUntil(ctx context.Context) {
	for ctx.Err() == nil {
		pause, err := d.noteWaits(ctx)
		if err != nil && ctx.Err() == nil {
			slog.Error("cannot tell senders that their mail waits", "error", err)
			pause = max(pause, retryPause)
		}
		wait.Sleep(ctx, max(pause, minNotePause))
	}
}

// noteWaits sends the notes that are due, and says how long it is until the
// next. Mail that comes meanwhile is not due for a whole ack_after.
func (d *Dispatcher) noteWaits(ctx context.Context) (pause time.Duration, err error) {
	cfg := d.opts.Config.Get()
	ackAfter := time.Duration(cfg.Dispatcher.AckAfter)
	pause = min(ackAfter, time.Duration(cfg.Dispatcher.Sweep))
	for after, more := int64(0), true; more && err == nil; {
		due, full := map[int64]settle.Obstacle{}, d.freeSlots() <= 0
		var requests []store.Request
		err = d.store.View(ctx, func(tx *store.Tx) {
			openedBy := tx.Now().Add(-ackAfter)
			if next := tx.NextUnnoted(openedBy); !next.IsZero() {
				pause = min(pause, next.Sub(openedBy))
			}
			requests = tx.Unnoted(openedBy, after, notesPerWrite)
			q := settle.ReadQueue(tx, cfg, d.store.Shared())
			for _, r := range requests {
				// Mail that nothing holds up is about to run, and gets no note.
				if why := q.Why(r, full); why.Kind != "" {
					due[r.ID] = why
				}
				after = r.ID
			}
		})
		if more = len(requests) == notesPerWrite; err == nil && len(due) > 0 {
			err = d.store.Apply(ctx, func(tx *store.Tx) { d.sendNotes(tx, due) })
		}
	}
	return pause, err
}

// sendNotes goes on past a note that fails, which would otherwise hold back all later ones.
func (d *Dispatcher) sendNotes(tx *store.Tx, due map[int64]settle.Obstacle) {
	for _, request := range slices.Sorted(maps.Keys(due)) {
		if err := tx.Attempt(func(tx *store.Tx) error { return settle.NoteWait(tx, d.opts.Office, request, due[request]) }); err != nil {
			slog.Error("cannot tell a sender that their mail waits", "request", request, "error", err)
		}
	}
}
