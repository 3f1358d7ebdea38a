// Package purge deletes mail for good, with all that was made from it: in the
// store, in workspaces and with the hosts.
//
// Mail is first marked, and then deleted in short writes. Each node deletes its
// own files. So a purge holds up no other mail, and goes on after a crash.
package purge

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/config"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/wait"
)

const marksPerWrite = 200

// Purger does one node's deleting.
type Purger struct {
	Store  *store.Store
	Config *config.Live
	Hosts  map[string]hosts.Host

	sweeping sync.Mutex
}

// Mark has mail deleted, each as soon as its thread is at rest.
func (p *Purger) Mark(ctx context.Context, mails []store.Purgeable) error {
	for some := range slices.Chunk(mails, marksPerWrite) {
		err := p.Store.Apply(ctx, func(tx *store.Tx) {
			for _, m := range some {
				tx.MarkForPurge(m.Mail)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Finish deletes what is marked, and waits a little for turns and worktrees that
// are on their way out. It gives what is left for later.
func (p *Purger) Finish(ctx context.Context, timeout time.Duration) (left store.Leftovers, err error) {
	p.sweeping.Lock()
	defer p.sweeping.Unlock()
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	changed, unsubscribe := p.Store.Subscribe(store.Turns)
	defer unsubscribe()
	for {
		if left, err = p.sweep(ctx); err != nil || left == (store.Leftovers{}) || waiting.Err() != nil {
			return left, errors.Join(err, p.Store.Scrub(ctx))
		}
		wait.For(waiting, changed, time.Second) // another node's files send no signal
	}
}

func (p *Purger) sweep(ctx context.Context) (store.Leftovers, error) {
	left, err := store.Get(ctx, p.Store, (*store.Tx).Leftovers)
	if err != nil || left == (store.Leftovers{}) {
		return left, err
	}
	err = errors.Join(p.eraseMail(ctx), p.deleteFiles(ctx))
	_, lanesErr := p.Store.Repeat(ctx, (*store.Tx).DeletePurgedLanes)
	left, countErr := store.Get(ctx, p.Store, (*store.Tx).Leftovers)
	return left, errors.Join(err, lanesErr, countErr)
}

// eraseMail goes over the threads until none has mail left to erase, since erasing one can mark another.
func (p *Purger) eraseMail(ctx context.Context) error {
	for from, erased := int64(0), false; ; {
		var thread int64
		var found bool
		err := p.Store.View(ctx, func(tx *store.Tx) { thread, found = tx.NextPurgingThread(from) })
		if err != nil || !found && !erased {
			return err
		}
		if !found {
			from, erased = 0, false
			continue
		}
		some, err := p.Store.Repeat(ctx, func(tx *store.Tx) bool { return tx.EraseSome(thread) })
		if err != nil {
			return err
		}
		from, erased = thread+1, erased || some
	}
}

// Run applies keep_mail, and finishes what any node has begun, until ctx ends.
func (p *Purger) Run(ctx context.Context) error {
	changed, unsubscribe := p.Store.Subscribe(store.Purges)
	defer unsubscribe()
	for expired := (time.Time{}); ; {
		var err error
		pause := time.Minute
		// Each round rewrites the search index, so they are rare.
		if keep := time.Duration(p.Config.Get().Dispatcher.KeepMail); keep > 0 {
			every := min(max(keep/10, time.Second), 24*time.Hour)
			if pause = min(pause, every); time.Since(expired) >= every {
				expired, err = time.Now().Round(0), p.expire(ctx, keep)
			}
		}
		_, finishErr := p.Finish(ctx, 0)
		if err := errors.Join(err, finishErr); err != nil && ctx.Err() == nil {
			slog.Error("cannot finish deleting mail", "error", err)
		}
		if !wait.For(ctx, changed, pause) {
			return nil
		}
	}
}

func (p *Purger) expire(ctx context.Context, keep time.Duration) error {
	plan, err := store.Get(ctx, p.Store, func(tx *store.Tx) Plan { return Older(tx, tx.Now().Add(-keep)) })
	if err != nil || len(plan.Mails) == 0 {
		return err
	}
	slog.Info("deleting mail past keep_mail", "mails", len(plan.Mails))
	return p.Mark(ctx, plan.Mails)
}
