package daemon

import (
	"context"
	"log/slog"
	"os"
	"runtime/debug"
	"time"

	"agenticmail/internal/flow/job"
	"agenticmail/internal/sandbox"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/wait"
)

func (d *daemon) forgetJobs(ctx context.Context) error {
	return repeat(ctx, time.Hour, "remove old jobs", func() error { return d.store.Write(ctx, job.Forget) })
}

func (d *daemon) pruneCaches(ctx context.Context) error {
	gone := func(account string) bool {
		exists, err := store.Get(ctx, d.store, func(tx *store.Tx) bool {
			_, ok := tx.Account(account)
			return ok
		})
		return err == nil && !exists
	}
	return repeat(ctx, time.Hour, "remove unused caches", func() error { return sandbox.PruneCaches(d.admin.Home, time.Now(), gone) })
}

// freeSpace deletes the bytes that no mail needs any more. It leaves the daemon's first minute alone.
func (d *daemon) freeSpace(ctx context.Context) error {
	wait.Sleep(ctx, time.Minute)
	return repeat(ctx, time.Minute, "free space in the store", func() error { return d.store.FreeSpace(ctx) })
}

// tuneCollector suits Go's collector to a daemon that is mostly idle, and whose
// live heap is a few megabytes. By default a burst of mail would be collected
// many times a second, and one large mail or listing would stay resident for
// many minutes.
func tuneCollector(ctx context.Context) error {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200)
	}
	for wait.Sleep(ctx, 30*time.Second) {
		debug.FreeOSMemory()
	}
	return nil
}

// repeat does a task now and after each pause, until ctx ends. A failure is only logged.
func repeat(ctx context.Context, pause time.Duration, what string, task func() error) error {
	for ; ctx.Err() == nil; wait.Sleep(ctx, pause) {
		if err := task(); err != nil && ctx.Err() == nil {
			slog.Error("cannot "+what, "error", err)
		}
	}
	return nil
}
