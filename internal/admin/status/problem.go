package status

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"agenticmail/internal/admin"
)

const (
	// minFree is the space below which a disk counts as full. Small writes may
	// still succeed then, in space that the store has used before.
	minFree = 1 << 20
	// maxWriteWait is how long the writer may be busy before it counts as stuck.
	maxWriteWait = 5 * time.Second
)

func diskFull(a *admin.Admin) bool {
	var disk unix.Statfs_t
	return unix.Statfs(a.Home.Private(), &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < minFree
}

// Problem says why no mail can be stored, in words that anyone may see. It is empty if mail can.
func Problem(ctx context.Context, a *admin.Admin) string {
	if diskFull(a) {
		return "the disk is full: free some space where the daemon's home is"
	}
	ctx, cancel := context.WithTimeout(ctx, maxWriteWait)
	defer cancel()
	switch err := a.Store.CheckWritable(ctx); {
	case err == nil:
		return ""
	case errors.Is(err, context.DeadlineExceeded):
		return "the store has taken no write for " + maxWriteWait.String()
	default:
		return "the store takes no writes: its disk may be full, or it is read-only"
	}
}
