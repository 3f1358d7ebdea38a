package store

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
)

// ErrNoStore is the answer for a database that no daemon has set up.
var ErrNoStore = errors.New("there is no store yet: `agenticmail start` makes one")

// ReadSnapshot runs fn on one snapshot of a store, for however long it takes. The
// store is left as it is, whether or not a daemon uses it, and may be older
// than this version.
func ReadSnapshot(ctx context.Context, opts Options, fn func(*Tx) error) error {
	if _, err := os.Stat(opts.Location); !opts.Shared() && errors.Is(err, fs.ErrNotExist) {
		return ErrNoStore
	}
	return transactOnce(ctx, opts, snapshotting, func(tx *Tx) error {
		if applied, err := tx.applied(); err != nil || len(applied) == 0 {
			return cmp.Or(err, ErrNoStore)
		}
		return fn(tx)
	})
}

// Rebuild runs fn in one write, for however long it takes, on a database that
// need not hold a store.
func Rebuild(ctx context.Context, opts Options, fn func(*Tx) error) error {
	return transactOnce(ctx, opts, rebuilding, func(tx *Tx) error {
		if _, err := tx.applied(); err != nil {
			return err
		}
		return fn(tx)
	})
}

// Vacant reports whether no daemon has ever served from the database.
func (tx *Tx) Vacant() bool {
	return !tx.engine.hasTable(tx, "migrations") || !value[bool](tx, "SELECT EXISTS (SELECT 1 FROM accounts)")
}

// Contents is the size of a store.
type Contents struct {
	Accounts int `json:"accounts"`
	Mails    int `json:"mails"`
	Turns    int `json:"turns"`
	// Open counts the requests that are not yet answered.
	Open int `json:"open"`
}

// Contents counts what the store holds.
func (tx *Tx) Contents() Contents {
	return Contents{tx.count("accounts"), tx.count("mails"), tx.count("turns"), tx.count("requests WHERE closed_at = 0")}
}

// layout is the shape of one table.
type layout struct {
	name string
	// generated is set if the database hands out the table's ids.
	generated bool
	// columns, and their types as SQLite names them.
	columns, types []string
	key            []string
}

// knownLayouts holds what layouts has found, by the names of the migrations.
var knownLayouts sync.Map

// layouts gives the tables that some migrations make, each after those that it
// refers to. It runs them on a database in memory and looks, so that no list
// of tables is kept by hand, and no one else's table in a shared database counts.
func layouts(ctx context.Context, migrations []string) (tables []layout, err error) {
	key := strings.Join(migrations, " ")
	if known, ok := knownLayouts.Load(key); ok {
		return known.([]layout), nil
	}
	err = transactOnce(ctx, Options{Location: ":memory:"}, rebuilding, func(tx *Tx) error {
		if err := tx.migrate(migrations); err != nil {
			return err
		}
		tables = query(tx, func(t *layout) []any { return []any{&t.name, &t.generated} }, `SELECT name, sql LIKE '%AUTOINCREMENT%'
			FROM sqlite_schema WHERE type = 'table' AND name NOT IN ('migrations', 'sqlite_sequence') ORDER BY rowid`)
		for i := range tables {
			t := &tables[i]
			t.columns = values[string](tx, "SELECT name FROM pragma_table_info($1) ORDER BY cid", t.name)
			t.types = values[string](tx, "SELECT type FROM pragma_table_info($1) ORDER BY cid", t.name)
			t.key = values[string](tx, "SELECT name FROM pragma_table_info($1) WHERE pk > 0 ORDER BY pk", t.name)
		}
		return nil
	})
	if err == nil {
		knownLayouts.Store(key, tables)
	}
	return tables, err
}

// schema gives the migrations that the store has had, and its tables.
func (tx *Tx) schema() (applied []string, tables []layout, err error) {
	if applied, err = tx.applied(); err == nil {
		tables, err = layouts(tx.ctx, applied)
	}
	return applied, tables, err
}

// drop removes the store from the database.
func (tx *Tx) drop() error {
	_, tables, err := tx.schema()
	for _, t := range slices.Backward(tables) {
		tx.script("DROP TABLE " + t.name)
	}
	tx.script("DROP TABLE IF EXISTS migrations; DROP TABLE IF EXISTS search_index")
	return err
}
