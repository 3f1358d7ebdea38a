package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
)

// link is one connection with its prepared statements. It connects when first
// used, and again after close.
type link struct {
	db       *sql.DB
	conn     *sql.Conn
	prepared map[string]*sql.Stmt
}

// maxPrepared bounds the statements kept, since searches build their SQL.
const maxPrepared = 256

func (l *link) connect(ctx context.Context) (err error) {
	if l.conn == nil {
		l.prepared = map[string]*sql.Stmt{}
		l.conn, err = l.db.Conn(ctx)
	}
	return err
}

func (l *link) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	if stmt, ok := l.prepared[query]; ok {
		return stmt, nil
	}
	if len(l.prepared) >= maxPrepared {
		l.forget()
	}
	stmt, err := l.conn.PrepareContext(ctx, query) //nolint:sqlclosecheck // forget closes it
	if err == nil {
		l.prepared[query] = stmt
	}
	return stmt, err
}

func (l *link) forget() {
	for _, stmt := range l.prepared {
		stmt.Close()
	}
	clear(l.prepared)
}

// rollBack ends the open transaction, by closing the connection if it must.
func (l *link) rollBack(ctx context.Context) {
	if l.conn == nil {
		return
	}
	if _, err := l.conn.ExecContext(ctx, "ROLLBACK"); err != nil {
		l.close()
	}
}

func (l *link) close() {
	if l.conn == nil {
		return
	}
	l.forget()
	// ErrBadConn makes the pool close the connection rather than lend it again.
	_ = l.conn.Raw(func(any) error { return driver.ErrBadConn })
	l.conn = nil
}
