package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"regexp"
)

// connection is one database connection with its prepared statements. It connects when first
// used, and again after close.
type connection struct {
	db       *sql.DB
	conn     *sql.Conn
	prepared map[string]*sql.Stmt
	// generation is the store's, as it was when the connection was last used.
	generation int64
	// configured is set once the session has its settings. A connection serves one mode, so they last.
	configured bool
}

// pool holds the idle connections of one mode.
type pool chan *connection

func newPool(db *sql.DB, size int) pool {
	p := make(pool, size)
	for range size {
		p <- &connection{db: db}
	}
	return p
}

// close waits for the connections that are in use.
func (p pool) close() {
	for range cap(p) {
		(<-p).close()
	}
}

// maxPrepared bounds the statements kept, since searches build their SQL.
const maxPrepared = 256

func (c *connection) connect(ctx context.Context) (err error) {
	if c.conn == nil {
		c.prepared, c.configured = map[string]*sql.Stmt{}, false
		c.conn, err = c.db.Conn(ctx)
	}
	return err
}

// boundLimit finds a LIMIT that is a bare argument, for which SQLite compiles the statement again each time.
var boundLimit = regexp.MustCompile(`LIMIT \$\d+`)

// prepare is for SQLite. PostgreSQL's driver keeps its own statements.
func (c *connection) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	if stmt, ok := c.prepared[query]; ok {
		return stmt, nil
	}
	if len(c.prepared) >= maxPrepared {
		c.forget()
	}
	stmt, err := c.conn.PrepareContext(ctx, boundLimit.ReplaceAllString(query, "$0 + 0")) //nolint:sqlclosecheck // forget closes it
	if err == nil {
		c.prepared[query] = stmt
	}
	return stmt, err
}

func (c *connection) forget() {
	for _, stmt := range c.prepared {
		stmt.Close()
	}
	clear(c.prepared)
}

// rollBack ends the open transaction, by closing the connection if it must.
func (c *connection) rollBack(ctx context.Context) {
	if c.conn == nil {
		return
	}
	if _, err := c.conn.ExecContext(ctx, "ROLLBACK"); err != nil {
		c.close()
	}
}

func (c *connection) close() {
	if c.conn == nil {
		return
	}
	c.forget()
	// ErrBadConn makes the pool close the connection rather than lend it again.
	_ = c.conn.Raw(func(any) error { return driver.ErrBadConn })
	c.conn = nil
}
