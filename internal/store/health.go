package store

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

// ErrInternal stands for a fault in this program: a panic, or a statement that
// the database refused. It says no more, since it may be shown to anyone.
var ErrInternal = errors.New("internal error: the daemon's log has the details")

// internal logs a fault in this program, if there is one, and gives the error to report.
func (tx *Tx) internal(cause error) error {
	if cause == nil || !tx.serving {
		return cause
	}
	slog.Error("internal error in a transaction", "error", cause)
	return ErrInternal
}

// checkEvery bounds the writes that CheckWritable makes while all is well.
const checkEvery = time.Second

// health is what recent transactions have shown of the database.
type health struct {
	// generation counts the times that all connections were given up, and hangUp closes the one that listens.
	generation atomic.Int64
	hangUp     atomic.Pointer[context.CancelFunc]

	// failed is set when a write fails, and cleared by the next check.
	failed   atomic.Bool
	checking sync.Mutex
	checked  time.Time
}

// noteFailure updates the store's health after a transaction has failed.
func (s *Store) noteFailure(err error, mode mode) {
	if mode != reading && errors.Is(err, ErrUnavailable) {
		s.health.failed.Store(true)
	}
	// After a failover the old server may live on as a replica, and so would every connection to it.
	if s.engine.readOnly(err) {
		s.health.generation.Add(1)
		if hangUp := s.health.hangUp.Load(); hangUp != nil {
			(*hangUp)()
		}
	}
}

// listen passes on other nodes' topics until ctx ends, from whichever server takes the writes.
func (s *Store) listen(ctx context.Context, p postgres) {
	for ctx.Err() == nil {
		current, hangUp := context.WithCancel(ctx)
		s.health.hangUp.Store(&hangUp)
		p.listen(current, &s.signals)
		hangUp()
		sleep(ctx, reconnectPause, nil)
	}
}

// CheckWritable makes a small write that changes nothing, since a store on a
// full disk, or on a replica, still answers every read.
func (s *Store) CheckWritable(ctx context.Context) error {
	h := &s.health
	h.checking.Lock()
	defer h.checking.Unlock()
	if !h.failed.Swap(false) && time.Since(h.checked) < checkEvery {
		return nil
	}
	err := s.Apply(ctx, func(tx *Tx) {
		tx.SetSetting("check", "")
		tx.exec("DELETE FROM settings WHERE name = 'check'")
	})
	if h.checked = (time.Time{}); err == nil {
		h.checked = time.Now()
	}
	return err
}
