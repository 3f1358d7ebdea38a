package store

import "strings"

// memo holds the rows that a transaction last read by their keys. The
// rules look up the same turn, request and account many times over, and each
// look would be a statement: on PostgreSQL, a round trip under the write lock.
type memo []remembered

type remembered struct {
	table    string
	key, row any
}

// lookUp is find by a table's first column, through the memo.
func lookUp[T any, P pointerTo[T]](tx *Tx, key any, where string) (T, bool) {
	for _, r := range tx.memo {
		if row, ok := r.row.(T); ok && r.key == key && tx.err == nil {
			return row, true
		}
	}
	row, ok := find[T, P](tx, where, key)
	if ok {
		tx.memo.keep(remembered{P(&row).table(), key, row})
	}
	return row, ok
}

// memoSize keeps a transaction that reads many rows from slowing down.
const memoSize = 8

func (m *memo) keep(r remembered) { *m = append((*m)[max(0, len(*m)+1-memoSize):], r) }

// forget drops whatever a statement may change. No table that is looked up
// changes through another's foreign key.
func (m *memo) forget(statement string) {
	if len(*m) == 0 || strings.HasPrefix(statement, "SELECT") {
		return
	}
	kept := (*m)[:0]
	for _, r := range *m {
		if !strings.Contains(statement, r.table) && !strings.HasPrefix(statement, "ROLLBACK") {
			kept = append(kept, r)
		}
	}
	*m = kept
}
