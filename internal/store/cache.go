package store

import "slices"

// cache holds what a transaction has last read. The rules look up the same turn,
// request and account many times over, and on PostgreSQL each look would be a
// round trip.
//
// Writing a record forgets its table. exec forgets everything, so only the
// statements that go through change have to think of the cache.
type cache struct {
	rows  []cachedRow
	plain plain
}

type cachedRow struct {
	key any
	row record
}

// cacheSize keeps a transaction that reads many rows from slowing down.
const cacheSize = 16

func (c *cache) add(key any, row record) {
	c.rows = append(c.rows[max(0, len(c.rows)+1-cacheSize):], cachedRow{key, row})
}

func (c *cache) forget(table string) {
	c.rows = slices.DeleteFunc(c.rows, func(r cachedRow) bool { return r.row.table() == table })
	if slices.Contains(plainTables, table) {
		c.plain = plain{}
	}
}

// added takes note of a new row. Those that were read before stay as they were.
func (c *cache) added(r record) {
	if _, mail := r.(*Mail); !mail && slices.Contains(plainTables, r.table()) {
		c.plain = plain{}
	}
}

func (c *cache) keepOnly(table string) {
	*c = cache{rows: slices.DeleteFunc(c.rows, func(r cachedRow) bool { return r.row.table() != table })}
}

// cached gives the cache's own copy of a row, or nil.
func cached[T any, P pointerTo[T]](tx *Tx, key any) P {
	for _, c := range slices.Backward(tx.cache.rows) {
		if row, ok := c.row.(P); ok && c.key == key && tx.err == nil {
			return row
		}
	}
	return nil
}

// lookUp is find by a table's first column, through the cache. No row has a key of zero.
func lookUp[T any, P pointerTo[T], K comparable](tx *Tx, key K, where string) (row T, ok bool) {
	if key == *new(K) {
		return row, false
	}
	if known := cached[T, P](tx, key); known != nil {
		return *known, true
	}
	if row, ok = find[T, P](tx, where, key); ok {
		tx.cache.add(key, P(new(row)))
	}
	return row, ok
}
