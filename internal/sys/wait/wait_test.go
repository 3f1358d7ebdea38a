package wait

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestAWaitEndsWithWhateverComesFirst(t *testing.T) {
	const signalAt, endAt = time.Minute, time.Hour
	for name, c := range map[string]struct {
		wait func(context.Context, <-chan struct{}) bool
		took time.Duration
	}{
		"the limit":            {func(ctx context.Context, s <-chan struct{}) bool { return For(ctx, s, time.Second) }, time.Second},
		"the signal":           {func(ctx context.Context, s <-chan struct{}) bool { return For(ctx, s, 2*signalAt) }, signalAt},
		"no limit":             {func(ctx context.Context, s <-chan struct{}) bool { return For(ctx, s, 0) }, signalAt},
		"a sleep past the end": {func(ctx context.Context, _ <-chan struct{}) bool { return Sleep(ctx, 2*endAt) }, endAt},
		"a sleep of no length": {func(ctx context.Context, _ <-chan struct{}) bool { return Sleep(ctx, 0) }, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), endAt)
			defer cancel()
			signal, began := make(chan struct{}), time.Now()
			defer time.AfterFunc(signalAt, func() { close(signal) }).Stop()
			if ok := c.wait(ctx, signal); ok != (c.took < endAt) || time.Since(began) != c.took {
				t.Errorf("%s: got %v after %s, want an end after %s", name, ok, time.Since(began), c.took)
			}
		})
	}
}
