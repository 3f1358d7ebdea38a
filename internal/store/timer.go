package store

import (
	"context"
	"log/slog"
	"time"

	"agenticmail/internal/sys/wait"
)

const (
	// retryPause is the wait after a timed run has failed.
	retryPause = time.Second
	// maxSleep bounds one sleep. Go's timers stand still while a machine is
	// suspended, so a long wait is checked against the wall clock.
	maxSleep = time.Minute
	// minLookPause is the least time between two looks that find nothing due, since a topic may change with every turn.
	minLookPause = 50 * time.Millisecond
)

// WhenDue calls do each time that the moment which due names has come, until
// ctx ends. A zero moment is never. It asks due again only after do, or after a
// change to one of the topics, so that waiting costs the database nothing.
func (s *Store) WhenDue(ctx context.Context, what string, due func(*Tx) time.Time, do func() error, topics ...Topic) {
	changed, cancel := s.Subscribe(topics...)
	defer cancel()
	for ctx.Err() == nil {
		var at, now time.Time
		err := s.View(ctx, func(tx *Tx) { at, now = due(tx), tx.now })
		switch {
		case err != nil:
		case at.IsZero():
			sleep(ctx, minLookPause, nil)
			wait.For(ctx, changed, 0)
		case at.After(now):
			sleep(ctx, min(at.Sub(now), minLookPause), nil)
			sleep(ctx, at.Sub(now)-minLookPause, changed)
		default:
			err = do()
		}
		if err != nil && ctx.Err() == nil {
			slog.Error("cannot "+what, "error", err)
			sleep(ctx, retryPause, nil)
		}
	}
}

// sleep waits for a span of the wall clock, unless something changes first.
func sleep(ctx context.Context, span time.Duration, changed <-chan struct{}) {
	for end := time.Now().Round(0).Add(span); time.Until(end) > 0; {
		select {
		case <-time.After(min(time.Until(end), maxSleep)):
		case <-changed:
			return
		case <-ctx.Done():
			return
		}
	}
}
