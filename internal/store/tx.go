package store

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"
)

// Tx is a transaction. Its methods return no errors. As with a bufio.Writer,
// the first failure sticks: later calls do nothing and find nothing, the
// transaction rolls back, and Read or Write returns that failure in place of
// whatever the function concluded.
type Tx struct {
	ctx        context.Context
	connection *connection
	engine     engine
	now        time.Time
	topics     []Topic
	calls      []call
	cache      cache
	err        error
	trace      func([]string)
	// scoped is set in the first run of a WriteIn, which holds locks.
	scoped bool
	locks  []lock
	// skipped lists the accounts that NextLanes has found locked.
	skipped []string
	// serving is set in the daemon's transactions, whose errors reach clients and models.
	serving bool
	staging *staging
}

// Now is the database's clock at the start of the transaction, or when it last took a lock.
func (tx *Tx) Now() time.Time { return tx.now }

func (tx *Tx) begin(mode mode) {
	if err := tx.connection.connect(tx.ctx); err != nil {
		tx.err = fmt.Errorf("%w: %w", ErrUnavailable, err)
		return
	}
	tx.engine.begin(tx, mode)
}

// Signal wakes the subscribers of topic, on every node, when tx commits.
func (tx *Tx) Signal(topic Topic) {
	if !slices.Contains(tx.topics, topic) {
		tx.topics = append(tx.topics, topic)
	}
}

// Attempt runs fn under a savepoint. If fn fails, its changes are undone and
// the transaction goes on, unless it was the database that failed.
func (tx *Tx) Attempt(fn func(*Tx) error) error {
	if tx.send("SAVEPOINT attempt"); tx.err != nil {
		return tx.err
	}
	err := tx.finish(fn)
	if err != nil && !errors.Is(tx.err, ErrUnavailable) && !errors.Is(tx.err, errOutOfScope) {
		tx.err, tx.calls, tx.cache = nil, nil, cache{}
		tx.send("ROLLBACK TO SAVEPOINT attempt")
		tx.Exclusive() // the rollback has released the locks that fn took
	}
	tx.queue(call{sql: "RELEASE SAVEPOINT attempt"})
	return err
}

// finish is run, and also sends the changes that fn has queued, so that any failure of theirs is its own.
func (tx *Tx) finish(fn func(*Tx) error) error {
	if err := tx.run(fn); err != nil {
		return err
	}
	tx.flush()
	return tx.err
}

// run calls fn and gives the first thing that went wrong. A panic counts,
// because one bad mail must not take down the writer that all mail shares.
func (tx *Tx) run(fn func(*Tx) error) (err error) {
	defer func() {
		if p := recover(); p != nil && tx.err == nil {
			err = tx.internal(fmt.Errorf("panic in a transaction: %v\n%s", p, debug.Stack()))
		}
		if tx.err != nil {
			err = tx.err
		}
	}()
	if tx.err != nil {
		return tx.err
	}
	return fn(tx)
}

// fail fails tx with an error of the database's, sorted by what the caller can do about it.
func (tx *Tx) fail(err error) {
	switch {
	case err == nil, tx.err != nil:
	case tx.scoped && tx.engine.contended(err):
		tx.Exclusive()
	case tx.engine.temporary(err):
		tx.err = fmt.Errorf("%w: %w", ErrUnavailable, err)
	default:
		// Callers wait out ErrUnavailable, and would wait for ever for this.
		tx.err = tx.internal(fmt.Errorf("the store refused a statement: %w", err))
	}
}

// abort fails tx, unless it has failed already.
func (tx *Tx) abort(err error) {
	if tx.err == nil {
		tx.err = err
	}
}
