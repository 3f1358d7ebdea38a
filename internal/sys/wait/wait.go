// Package wait pauses a loop until there is a reason to go on.
package wait

import (
	"context"
	"time"
)

// For waits for a signal, but no longer than limit if that is above zero. It
// reports false if ctx has ended first.
func For(ctx context.Context, signal <-chan struct{}, limit time.Duration) bool {
	var expired <-chan time.Time
	if limit > 0 {
		expired = time.After(limit)
	}
	select {
	case <-signal:
	case <-expired:
	case <-ctx.Done():
		return false
	}
	return true
}

// Signal ends a wait on a channel with room for one, now or when that wait begins. It never blocks.
func Signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// Sleep is time.Sleep, except that it stops and reports false when ctx ends.
func Sleep(ctx context.Context, d time.Duration) bool { return For(ctx, nil, max(d, 1)) }

const maxRest = 5 * time.Second

// RestAfter gives the pause after one step of background work that leaves such work a tenth of
// the time. It is bounded, since a step may have spent its time waiting for the store.
func RestAfter(took time.Duration) time.Duration { return min(9*took, maxRest) }
