// Package store holds all SQL. It runs on SQLite for one machine and on
// PostgreSQL for several, with the same queries.
//
// A function passed to Write has the store to itself, so it sees and leaves it
// consistent without locking anything. The few writes that every turn makes use
// WriteIn, and on PostgreSQL run side by side: see scope.go.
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

// readers and sharers bound the connections that Read and WriteIn use at once.
const readers, sharers = 4, 4

// reconnectPause is the wait before trying again a database that is away.
const reconnectPause = 250 * time.Millisecond

// engine is what differs between SQLite and PostgreSQL.
type engine interface {
	// begin opens a transaction, waits for its locks and sets its clock.
	begin(tx *Tx, mode mode)
	// send runs some statements in order, up to the first that fails.
	send(tx *Tx, calls []call) error
	// lock takes more locks, gives those that it has got, and sets the clock again. Unless it may wait, it gets only the free ones.
	lock(tx *Tx, locks []lock, wait bool) []lock
	// contended reports whether a failure may be due to another write that ran at the same time.
	contended(err error) bool
	// bound limits how long one transaction may wait for the database.
	bound() (context.Context, context.CancelFunc)
	// schema adapts a migration to the engine.
	schema(sql string) string
	// insert runs an INSERT of one row, and gives the id that the row got.
	insert(tx *Tx, statement string, args []any) int64
	// skipLocked ends a SELECT whose row no other node may take meanwhile.
	skipLocked() string
	// announce passes tx's topics to the other nodes when it commits.
	announce(tx *Tx)
	// temporary reports whether a failure is the database's own, and not the statement's.
	temporary(err error) bool
	// readOnly reports whether a failure means that another server now takes the writes.
	readOnly(err error) bool
	// hasTable reports whether a table exists.
	hasTable(tx *Tx, table string) bool
	// lastID is the highest id that a table has handed out, and setLastID
	// makes it go on from there.
	lastID(tx *Tx, table string) int64
	setLastID(tx *Tx, table string, id int64)
	// fill inserts the rows that next gives, until it gives nil.
	fill(tx *Tx, t layout, next func() []any)
	// damage lists the faults that the engine finds in its own files.
	damage(tx *Tx) []string

	// indexSchema makes the table search_index, in which rowid is a mail's id.
	indexSchema() string
	// indexValue turns $2, which is terms with spaces between them, into that table's terms.
	indexValue() string
	// indexMatch gives a condition with one ? and its value, for the rows that have anyTerm or all of some prefixes.
	indexMatch(prefixes []string) (condition, pattern string)
}

// mode is what a transaction may do.
type mode int

const (
	reading mode = iota
	writing
	// sharing writes within a scope.
	sharing
	// renewing changes only a lease, and takes no lock.
	renewing
	// snapshotting and rebuilding read and write the whole store, however long that takes.
	snapshotting
	rebuilding
)

// Store is an open database.
type Store struct {
	db      *sql.DB
	engine  engine
	readers pool
	sharers pool
	writes  chan *write
	signals signals
	staging staging
	// renewals is the connection that is kept for leases.
	renewals *connection
	renewing sync.Mutex
	health   health
	trace    func([]string)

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
	// Trace, if set, is given the statements of each round trip to the database.
	Trace func(statements []string)
}

// Shared reports whether the database is one that several nodes can use.
func (o Options) Shared() bool { return strings.Contains(o.Location, "://") }

// connect prepares a store without touching the database.
func connect(opts Options) (*Store, error) {
	open := openSQLite
	if opts.Shared() {
		open = openPostgres
	}
	db, engine, err := open(opts)
	if err != nil {
		return nil, fmt.Errorf("open the store: %w", err)
	}
	return &Store{db: db, engine: engine, trace: opts.Trace}, nil
}

// transactOnce runs fn in one transaction on a connection of its own.
func transactOnce(ctx context.Context, opts Options, mode mode, fn func(*Tx) error) error {
	s, err := connect(opts)
	if err != nil {
		return err
	}
	defer s.db.Close()
	if err := s.checkPooler(ctx); err != nil {
		return err
	}
	c := &connection{db: s.db}
	defer c.close()
	return s.transact(ctx, c, mode, nil, fn)
}

// Open opens a database, creating or upgrading its schema. It refuses one
// that a newer version wrote.
func Open(ctx context.Context, opts Options) (*Store, error) {
	if err := transactOnce(ctx, opts, writing, (*Tx).upgrade); err != nil {
		return nil, err
	}
	s, err := connect(opts)
	if err != nil {
		return nil, err
	}
	if !s.Shared() {
		s.clearFreeSpace(ctx)
	}
	s.readers, s.sharers = newPool(s.db, readers), newPool(s.db, sharers)
	s.writes, s.renewals = make(chan *write), &connection{db: s.db}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.closing, s.stop = life.Done(), stop
	s.workers.Go(s.commitWrites)
	if p, shared := s.engine.(postgres); shared {
		s.workers.Go(func() { s.listen(life, p) })
	}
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
	s.readers.close()
	s.sharers.close()
	s.renewing.Lock()
	defer s.renewing.Unlock()
	s.renewals.close()
	return s.db.Close()
}

// Read runs fn on one snapshot of the store.
func (s *Store) Read(ctx context.Context, fn func(*Tx) error) error {
	return s.borrow(ctx, s.readers, reading, nil, fn)
}

// Get is Read for a function that only looks something up.
func Get[T any](ctx context.Context, s *Store, fn func(*Tx) T) (found T, err error) {
	err = s.View(ctx, func(tx *Tx) { found = fn(tx) })
	return found, err
}

// View is Read for a function that has no error of its own.
func (s *Store) View(ctx context.Context, fn func(*Tx)) error { return s.Read(ctx, noError(fn)) }

// Apply is Write for a function that has no error of its own.
func (s *Store) Apply(ctx context.Context, fn func(*Tx)) error { return s.Write(ctx, noError(fn)) }

func noError(fn func(*Tx)) func(*Tx) error {
	return func(tx *Tx) error {
		fn(tx)
		return nil
	}
}

// Repeat gives each step a write of its own for as long as it returns true, and reports whether any did.
func (s *Store) Repeat(ctx context.Context, step func(*Tx) bool) (did bool, err error) {
	for more := true; more && err == nil; did = did || more {
		err = s.Apply(ctx, func(tx *Tx) { more = step(tx) })
	}
	return did, err
}

// borrow runs fn in one transaction on a connection from a pool.
func (s *Store) borrow(ctx context.Context, from pool, mode mode, locks []lock, fn func(*Tx) error) error {
	select {
	case c := <-from:
		defer func() { from <- c }()
		bounded, cancel := s.engine.bound()
		defer cancel()
		return s.transact(bounded, c, mode, locks, fn)
	case <-s.closing:
		return ErrUnavailable
	case <-ctx.Done():
		return ctx.Err()
	}
}

// transact runs fn in one transaction on c, and signals its topics once it commits.
func (s *Store) transact(ctx context.Context, c *connection, mode mode, locks []lock, fn func(*Tx) error) error {
	tx := &Tx{ctx: ctx, connection: c, engine: s.engine, trace: s.trace, scoped: mode == sharing, locks: locks, serving: s.writes != nil, staging: &s.staging}
	if generation := s.health.generation.Load(); c.generation != generation {
		c.close()
		c.generation = generation
	}
	reused := c.conn != nil
	tx.begin(mode)
	if errors.Is(tx.err, ErrUnavailable) && reused {
		// The server may have restarted since this connection was last used.
		c.close()
		tx.err = nil
		tx.begin(mode)
	}
	err := tx.run(fn)
	if err == nil {
		s.engine.announce(tx)
		tx.send("COMMIT")
		// A commit that went through can still report a lost connection.
		s.signals.send(tx.topics...)
		err = tx.err
	}
	if err != nil {
		c.rollBack(ctx)
		s.noteFailure(err, mode)
	}
	return err
}
