package daemon

import (
	"context"
	"os"
	"runtime/debug"
	"time"
)

// keepSmall suits Go's collector to a daemon that is mostly idle, and whose
// live heap is a few megabytes. By default a burst of mail would be collected
// many times a second, and one large mail or listing would stay resident for
// many minutes.
func keepSmall(ctx context.Context) error {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200)
	}
	for {
		select {
		case <-time.After(30 * time.Second):
			debug.FreeOSMemory()
		case <-ctx.Done():
			return nil
		}
	}
}
