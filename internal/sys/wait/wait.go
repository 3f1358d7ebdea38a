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
