package store

import (
	"database/sql"
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"
)

// record is a struct that is one row of a table. It lists its columns once,
// and list, find, insert, update and upsert write the SQL from that.
type record interface {
	table() string
	columns() []column
}

type column struct {
	name  string
	field any // a pointer into the record
}

// pointerTo lets the compiler infer *T from T.
type pointerTo[T any] interface {
	*T
	record
}

// statements holds the SQL that is written from each type of record.
var statements sync.Map

type statementKey struct {
	record reflect.Type
	verb   string
}

// statement writes one kind of SQL for r's type, once.
func statement(r record, verb string, write func() string) string {
	key := statementKey{reflect.TypeOf(r), verb}
	text, ok := statements.Load(key)
	if !ok {
		text, _ = statements.LoadOrStore(key, write())
	}
	return text.(string)
}

// list selects records; rest is all that follows the FROM clause.
func list[T any, P pointerTo[T]](tx *Tx, rest string, args ...any) []T {
	from := statement(P(nil), "select", func() string { return "SELECT " + names(qualified(P(new(T)))) + " FROM " + P(nil).table() + " " })
	return query(tx, func(row *T) []any { return fields(P(row).columns()) }, from+rest, args...)
}

// find selects at most one record.
func find[T any, P pointerTo[T]](tx *Tx, rest string, args ...any) (T, bool) {
	return first(list[T, P](tx, rest, args...))
}

// insert adds a record whose first column is a generated id, and sets that.
func insert(tx *Tx, r record) {
	tx.needFor(r)
	tx.cache.added(r)
	cols := r.columns()
	*cols[0].field.(*int64) = tx.engine.insert(tx, statement(r, "insert", func() string { return insertion(r, cols[1:]) }), fields(cols[1:]))
}

// add is insert for a caller that does not need the id, and so need not wait for it.
func add(tx *Tx, r record) {
	tx.needFor(r)
	tx.cache.added(r)
	cols := r.columns()[1:]
	tx.change(noLock, statement(r, "insert", func() string { return insertion(r, cols) }), fields(cols)...)
}

// update rewrites the record that has the same first column.
func update(tx *Tx, r record) {
	tx.needFor(r)
	tx.cache.forget(r.table())
	cols := r.columns()
	tx.change(noLock, statement(r, "update", func() string {
		sets := make([]string, len(cols))
		for i, c := range cols {
			sets[i] = c.name + " = $" + strconv.Itoa(i+1)
		}
		return "UPDATE " + r.table() + " SET " + strings.Join(sets[1:], ", ") + " WHERE " + sets[0]
	}), fields(cols)...)
}

// upsert adds a record, or rewrites the one with the same first keys columns.
func upsert(tx *Tx, r record, keys int) {
	tx.needFor(r)
	tx.cache.forget(r.table())
	cols := r.columns()
	tx.change(noLock, statement(r, "upsert", func() string {
		var sets []string
		for _, c := range cols[keys:] {
			sets = append(sets, c.name+" = excluded."+c.name)
		}
		return insertion(r, cols) + " ON CONFLICT (" + names(cols[:keys]) + ") DO UPDATE SET " + strings.Join(sets, ", ")
	}), fields(cols)...)
}

func insertion(r record, cols []column) string {
	return "INSERT INTO " + r.table() + " (" + names(cols) + ") VALUES (" + marks(len(cols)) + ")"
}

// marks stands for the first n arguments.
func marks(n int) string {
	all := make([]string, n)
	for i := range all {
		all[i] = "$" + strconv.Itoa(i+1)
	}
	return strings.Join(all, ", ")
}

// qualified gives r's columns under names that hold in a join.
func qualified(r record) []column { return qualifiedAs(r.table(), r) }

func qualifiedAs(table string, r record) []column {
	cols := r.columns()
	for i, c := range cols {
		if !strings.Contains(c.name, ".") {
			cols[i].name = table + "." + c.name
		}
	}
	return cols
}

func names(cols []column) string {
	all := make([]string, len(cols))
	for i, c := range cols {
		all[i] = c.name
	}
	return strings.Join(all, ", ")
}

func fields(cols []column) []any {
	all := make([]any, len(cols))
	for i, c := range cols {
		all[i] = c.field
	}
	return all
}

// asJSON keeps a value in a text column.
type asJSON struct{ v any }

func (j asJSON) Scan(src any) error {
	var text sql.NullString
	if err := text.Scan(src); err != nil {
		return err
	}
	return json.Unmarshal([]byte(text.String), j.v)
}

// asMillis keeps a time in an integer column, the zero time as 0.
type asMillis struct{ t *time.Time }

func (m asMillis) Scan(src any) error {
	var ms sql.NullInt64
	err := ms.Scan(src)
	if ms.Int64 != 0 {
		*m.t = time.UnixMilli(ms.Int64)
	}
	return err
}

// encode turns arguments into what both engines store alike. It copies what
// they point to, since the statement may be sent later.
func encode(args []any) []any {
	out := make([]any, len(args))
	for i, arg := range args {
		switch v := arg.(type) {
		case time.Time:
			out[i] = millis(v)
		case *time.Time:
			out[i] = millis(*v)
		case string:
			out[i] = storable(v)
		case *string:
			out[i] = storable(*v)
		case asJSON:
			text, _ := json.Marshal(v.v) // only plain data is ever wrapped
			out[i] = string(text)
		default:
			if out[i] = arg; reflect.ValueOf(arg).Kind() == reflect.Pointer && !reflect.ValueOf(arg).IsNil() {
				out[i] = reflect.ValueOf(arg).Elem().Interface()
			}
		}
	}
	return out
}

func decode(fields []any) []any {
	for i, field := range fields {
		if t, ok := field.(*time.Time); ok {
			fields[i] = asMillis{t}
		}
	}
	return fields
}

func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// storable replaces what PostgreSQL refuses in text.
func storable(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}
