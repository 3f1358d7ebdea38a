package admin

import (
	"context"
	"errors"
	"time"

	"agenticmail/internal/store"
	"agenticmail/internal/sys/wait"
)

// Await waits until done holds, looking again at each signal of topic. Giving up after limit is no error.
func Await(ctx context.Context, a *Admin, limit time.Duration, topic store.Topic, done func(*store.Tx) bool) error {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if err := a.Store.Await(limited, done, topic); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return ctx.Err()
}

// Stream emits what look finds, now and after each signal of the topics, until it is done.
// It emits between transactions, so a slow reader holds up nobody.
func Stream[T any](ctx context.Context, a *Admin, topics []store.Topic, emit func(T) error, look func(*store.Tx) (updates []T, done bool, err error)) error {
	changed, cancel := a.Store.Subscribe(topics...)
	defer cancel()
	for begun := false; ; begun = true {
		var done bool
		updates, err := Read(ctx, a, func(tx *store.Tx) (updates []T, err error) {
			updates, done, err = look(tx)
			return updates, err
		})
		for i := 0; i < len(updates) && err == nil; i++ {
			err = emit(updates[i])
		}
		// The work outlasts a database that is away, and so does whoever follows it.
		var again time.Duration
		if begun && errors.Is(err, store.ErrUnavailable) {
			again = time.Second
		} else if done || err != nil {
			return err
		}
		if !wait.For(ctx, changed, again) {
			return ctx.Err()
		}
	}
}
