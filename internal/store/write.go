package store

import "context"

// maxBatch bounds the writes that share a commit, and so how long the first waits.
const maxBatch = 64

type write struct {
	fn   func(*Tx) error
	err  error
	done chan struct{}
}

// Write runs fn in a transaction, and returns nil once that is on disk. If fn
// fails, nothing of it is stored. It has the store to itself: every other writer
// waits for fn, so it does no I/O beyond tx and never calls the Store.
func (s *Store) Write(ctx context.Context, fn func(*Tx) error) error {
	w := &write{fn: fn, done: make(chan struct{})}
	select {
	case s.writes <- w:
		<-w.done
		return w.err
	case <-s.closing:
		return ErrUnavailable
	case <-ctx.Done():
		return ctx.Err()
	}
}

// commitWrites owns the writing connection. Writes that arrive while the disk
// is busy share the next commit, each under a savepoint of its own.
func (s *Store) commitWrites() {
	c := &connection{db: s.db}
	defer c.close()
	for {
		select {
		case first := <-s.writes:
			s.commit(c, first)
		case <-s.closing:
			return
		}
	}
}

func (s *Store) commit(c *connection, first *write) {
	ctx, cancel := s.engine.bound()
	defer cancel()
	batch := []*write{first}
	err := s.transact(ctx, c, writing, nil, func(tx *Tx) error {
		if first.err = tx.finish(first.fn); first.err != nil {
			return first.err
		}
		for len(batch) < maxBatch && tx.err == nil {
			select {
			case w := <-s.writes:
				batch = append(batch, w)
				w.err = tx.Attempt(w.fn)
			default:
				return nil
			}
		}
		return nil
	})
	for _, w := range batch {
		if err != nil {
			w.err = err
		}
		close(w.done)
	}
}
