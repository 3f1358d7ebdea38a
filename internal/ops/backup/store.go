// Package backup backs up, restores, checks and moves an installation's store.
// It opens the store itself, so all of it works when the daemon does not.
package backup

import (
	"context"
	"fmt"
	"io"
	"time"

	"agenticmail/internal/home"
	"agenticmail/internal/store"
)

// Installation is a home and the store that its config names.
type Installation struct {
	Home  home.Dir
	Store store.Options
}

// Report is what Verify found.
type Report struct {
	OK bool `json:"ok"`
	store.Contents
	Checks []store.Check `json:"checks"`
}

// Verify checks a store's invariants on one snapshot.
func Verify(ctx context.Context, opts store.Options) (r Report, err error) {
	err = store.ReadSnapshot(ctx, opts, func(tx *store.Tx) (err error) {
		if r.Checks, err = tx.Verify(); err == nil && r.Checks[0].OK {
			r.OK, r.Contents = len(store.Broken(r.Checks)) == 0, tx.Contents()
		}
		return err
	})
	return r, err
}

// Move copies the store into an empty PostgreSQL database, and leaves it as it
// is. The caller holds the home's lock.
func (in Installation) Move(ctx context.Context, url string) (moved store.Contents, err error) {
	err = store.ReadSnapshot(ctx, in.Store, func(from *store.Tx) error {
		if err := in.checkUnused(from); err != nil {
			return err
		}
		return store.Rebuild(ctx, store.Options{Location: url}, func(to *store.Tx) error {
			if !to.Vacant() {
				return fmt.Errorf("that database already holds a store, with %d mails: give the URL of an empty one", to.Contents().Mails)
			}
			err := pipe(from.Dump, func(r io.Reader) error {
				backup, err := store.OpenBackup(r)
				if err != nil {
					return err
				}
				return to.Load(backup)
			})
			if err == nil {
				moved = to.Contents()
			}
			return err
		})
	})
	return moved, err
}

// pipe runs write and read side by side, and gives the failure that came first.
func pipe(write func(io.Writer) error, read func(io.Reader) error) error {
	r, w := io.Pipe()
	written := make(chan error, 1)
	go func() {
		written <- write(w)
		w.Close()
	}()
	readErr := read(r)
	r.CloseWithError(readErr)
	if err := <-written; err != nil {
		return err
	}
	return readErr
}

// checkUnused fails while another installation's daemon uses the store.
func (in Installation) checkUnused(tx *store.Tx) error {
	if !in.Store.Shared() {
		return nil
	}
	for _, node := range tx.Nodes() {
		if left := node.AliveUntil.Sub(tx.Now()); left > 0 && node.Home != in.Home.Place() {
			return fmt.Errorf("the node %s (%s) is using the store: run `agenticmail stop` on every node first; one that was killed counts as gone in %s",
				node.Name, node.Home, left.Truncate(time.Second)+time.Second)
		}
	}
	return nil
}
