// Package store holds all SQL. It runs on SQLite for one machine and on
// PostgreSQL for several, with the same queries.
//
// On both engines writers take turns, so a function passed to Write sees and
// leaves a consistent store without locking anything itself.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
)

// ErrUnavailable marks a failure of the database itself, such as a lost
// connection or a full disk. The same call may succeed later.
var ErrUnavailable = errors.New("the store is unavailable")

// readers bounds the connections that Read uses at once.
const readers = 4

// engine is what differs between SQLite and PostgreSQL.
type engine interface {
	// begin opens a transaction and sets its clock.
	begin(tx *Tx, mode mode)
	// bound limits how long one transaction may wait for the database.
	bound() (context.Context, context.CancelFunc)
	// schema adapts a migration to the engine.
	schema(sql string) string
	// skipLocked ends a SELECT whose row no other node may take meanwhile.
	skipLocked() string
	// announce passes tx's topics to the other nodes when it commits.
	announce(tx *Tx)
	// listen passes on other nodes' topics until ctx ends.
	listen(ctx context.Context, to *signals)
}

// mode is what a transaction may do.
type mode int

const (
	reading mode = iota
	writing
	claiming
)

// Store is an open database.
type Store struct {
	db      *sql.DB
	engine  engine
	idle    chan *link
	writes  chan *write
	signals signals

	closing <-chan struct{}
	stop    context.CancelFunc
	workers sync.WaitGroup
}

// Options say which database to open.
type Options struct {
	// Location is a postgres:// URL or the path of a SQLite file.
	Location string
	// Lease is how long a node may be silent. A frozen node holds up other
	// nodes' writes for only a part of it.
	Lease time.Duration
}

// Open opens a database, creating or upgrading its schema. It refuses one
// that a newer version wrote.
func Open(ctx context.Context, opts Options) (*Store, error) {
	open := openSQLite
	if strings.Contains(opts.Location, "://") {
		open = openPostgres
	}
	db, engine, err := open(opts)
	if err != nil {
		return nil, fmt.Errorf("open the store: %w", err)
	}
	s := &Store{db: db, engine: engine, idle: make(chan *link, readers), writes: make(chan *write)}
	for range readers {
		s.idle <- &link{db: db}
	}
	if err := s.migrate(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.closing, s.stop = life.Done(), stop
	s.workers.Go(s.commitWrites)
	s.workers.Go(func() { engine.listen(life, &s.signals) })
	return s, nil
}

// Shared reports whether other nodes may be using the database too.
func (s *Store) Shared() bool {
	_, shared := s.engine.(postgres)
	return shared
}

// Close waits for the transactions under way and closes the database.
func (s *Store) Close() error {
	s.stop()
	s.workers.Wait()
	for range readers {
		(<-s.idle).close()
	}
	return s.db.Close()
}

// Read runs fn on one snapshot of the store.
func (s *Store) Read(ctx context.Context, fn func(*Tx) error) error {
	return s.borrow(ctx, reading, fn)
}

// Get is Read for a function that only looks something up.
func Get[T any](ctx context.Context, s *Store, fn func(*Tx) T) (T, error) {
	var found T
	err := s.Read(ctx, func(tx *Tx) error {
		found = fn(tx)
		return nil
	})
	return found, err
}

// Claim is Write for a function that changes only what belongs to the
// accounts that NextAccount gives it. Nodes claim side by side.
func (s *Store) Claim(ctx context.Context, fn func(*Tx) error) error {
	if !s.Shared() {
		return s.Write(ctx, fn)
	}
	return s.borrow(ctx, claiming, fn)
}

func (s *Store) borrow(ctx context.Context, mode mode, fn func(*Tx) error) error {
	select {
	case l := <-s.idle:
		defer func() { s.idle <- l }()
		bounded, cancel := s.engine.bound()
		defer cancel()
		return s.transact(bounded, l, mode, fn)
	case <-s.closing:
		return ErrUnavailable
	case <-ctx.Done():
		return ctx.Err()
	}
}

// transact runs fn in one transaction on l, and signals its topics once it commits.
func (s *Store) transact(ctx context.Context, l *link, mode mode, fn func(*Tx) error) error {
	tx := &Tx{ctx: ctx, link: l, engine: s.engine}
	reused := l.conn != nil
	s.engine.begin(tx, mode)
	if tx.err != nil && reused {
		// The server may have restarted since this connection was last used.
		l.close()
		tx.err = nil
		s.engine.begin(tx, mode)
	}
	err := tx.run(fn)
	if err == nil {
		s.engine.announce(tx)
		tx.exec("COMMIT")
		err = tx.err
	}
	if err != nil {
		l.rollBack(ctx)
		return err
	}
	s.signals.send(tx.topics...)
	return nil
}
