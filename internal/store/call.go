package store

import (
	"errors"
	"fmt"
	"strings"
)

// call is a statement on its way to the database. A change whose result nobody
// asks for waits in the transaction, and goes in one round trip with the next
// query or with the commit.
type call struct {
	sql  string
	args []any
	// visit is given each row of a query.
	visit func(row) error
	// result, if set, is where the outcome of a change goes.
	result *result
	// stale, if set, is the failure of a change that finds no row.
	stale error
}

type row interface{ Scan(dest ...any) error }

type result struct {
	changed int64
	// id is the inserted row's, on SQLite.
	id int64
}

// ErrStale fails a transaction that changes a row from a state which it is no longer in.
var ErrStale = errors.New("its state has changed")

func stale(row string, id int64, expected any) error {
	return fmt.Errorf("%s %d is not %v: %w", row, id, expected, ErrStale)
}

// queue, flush, send and scan check no scope and keep no cache. A caller that changes rows through them sees to both.
func (tx *Tx) queue(c call) {
	c.args = encode(c.args)
	tx.calls = append(tx.calls, c)
}

func (tx *Tx) flush() {
	calls := tx.calls
	if tx.calls = nil; tx.err != nil || len(calls) == 0 {
		return
	}
	if tx.trace != nil {
		statements := make([]string, len(calls))
		for i, c := range calls {
			statements[i] = c.sql
		}
		tx.trace(statements)
	}
	tx.fail(tx.engine.send(tx, calls))
}

// send sends a change at once, and gives its outcome.
func (tx *Tx) send(query string, args ...any) (r result) {
	tx.queue(call{sql: query, args: args, result: &r})
	tx.flush()
	return r
}

// exec runs any statement, and returns the number of rows that it changed.
func (tx *Tx) exec(query string, args ...any) int64 {
	tx.Exclusive()
	tx.cache = cache{}
	return tx.send(query, args...).changed
}

// guard fails tx unless a guarded statement changed its one row.
func (tx *Tx) guard(changed int64, row string, id int64, expected any) {
	if changed != 1 {
		tx.abort(stale(row, id, expected))
	}
}

// change queues a statement that a lock covers. The caller keeps the cache true.
func (tx *Tx) change(under lock, query string, args ...any) {
	tx.changeOr(nil, under, query, args...)
}

// changeOr is change for an UPDATE of one row, and fails tx with stale if there is none.
func (tx *Tx) changeOr(stale error, under lock, query string, args ...any) {
	tx.need(under)
	tx.queue(call{sql: query, args: args, stale: stale})
}

// changed is change for a caller that needs the number of rows.
func (tx *Tx) changed(under lock, query string, args ...any) int64 {
	tx.need(under)
	return tx.send(query, args...).changed
}

// scan reads a statement's row, and reports whether there was one.
func (tx *Tx) scan(into []any, query string, args ...any) (found bool) {
	tx.queue(call{sql: query, args: args, visit: func(r row) error {
		found = true
		return tx.internal(r.Scan(decode(into)...))
	}})
	tx.flush()
	return found && tx.err == nil
}

// script runs several statements that take no arguments.
func (tx *Tx) script(sql string) {
	tx.Exclusive()
	tx.flush()
	if tx.cache = (cache{}); tx.err == nil {
		_, err := tx.connection.conn.ExecContext(tx.ctx, sql)
		tx.fail(err)
	}
}

// each runs a query and visits its rows one at a time. An error from visit fails tx.
func (tx *Tx) each(visit func(row) error, query string, args ...any) {
	if !strings.HasPrefix(strings.TrimSpace(query), "SELECT") {
		tx.Exclusive() // it may change something
	}
	tx.queue(call{sql: query, args: args, visit: visit})
	tx.flush()
}

// query runs a query and scans each row into the places that fields names.
func query[T any](tx *Tx, fields func(*T) []any, query string, args ...any) (found []T) {
	tx.each(func(r row) error {
		var next T
		err := r.Scan(decode(fields(&next))...)
		found = append(found, next)
		return tx.internal(err)
	}, query, args...)
	if tx.err != nil {
		return nil
	}
	return found
}

// values runs a query of one column.
func values[T any](tx *Tx, sql string, args ...any) []T {
	return query(tx, func(v *T) []any { return []any{v} }, sql, args...)
}

// value runs a query of one column and at most one row.
func value[T any](tx *Tx, sql string, args ...any) T {
	v, _ := first(values[T](tx, sql, args...))
	return v
}

// count counts rows, which is all that follows FROM.
func (tx *Tx) count(rows string, args ...any) int {
	return value[int](tx, "SELECT COUNT(*) FROM "+rows, args...)
}

// countUpTo is count that stops at a limit, and so is quick in any store.
func (tx *Tx) countUpTo(limit int, rows string, args ...any) int {
	return tx.count(fmt.Sprintf("(SELECT 1 FROM %s LIMIT $%d) AS few", rows, len(args)+1), append(args, limit)...)
}

func first[T any](rows []T) (row T, ok bool) {
	if len(rows) == 0 {
		return row, false
	}
	return rows[0], true
}
