package store

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Position is where a row stands in its list. Each list says which of the
// fields it is sorted by, and leaves the others zero.
type Position struct {
	Rank, ID int64
	Name     string
}

// Compare orders positions field by field.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Rank, other.Rank), cmp.Compare(p.ID, other.ID), strings.Compare(p.Name, other.Name))
}

// Window picks a part of a list. The zero Window picks all of it.
type Window struct {
	// After leaves out the rows up to and including a position. Unlike Offset,
	// it means the same rows when others are added or removed.
	After *Position
	// Backward reads the list from its end, so that After leaves out the end.
	Backward      bool
	Limit, Offset int
}

// order names the columns that hold the fields of a list's positions.
type order struct {
	rank, id, name string
	descending     bool
}

// window gives the clause, then the order and the bounds that pick a window.
func (w *where) window(o order, window Window) string {
	direction, beyond := "", ">"
	if o.descending != window.Backward {
		direction, beyond = " DESC", "<"
	}
	after := cmp.Or(window.After, &Position{})
	var columns []string
	var bounds []any
	for _, c := range []column{{o.rank, &after.Rank}, {o.id, &after.ID}, {o.name, &after.Name}} {
		if c.name != "" {
			columns, bounds = append(columns, c.name), append(bounds, c.field)
		}
	}
	if window.After != nil {
		marks := slices.Repeat([]string{"?"}, len(columns))
		w.and("("+strings.Join(columns, ", ")+") "+beyond+" ("+strings.Join(marks, ", ")+")", bounds...)
	}
	w.args = append(w.args, orNoLimit(window.Limit), max(window.Offset, 0))
	return fmt.Sprintf("%s ORDER BY %s LIMIT $%d OFFSET $%d", w, strings.Join(columns, direction+", ")+direction, len(w.args)-1, len(w.args))
}

// listWindow selects a window of the records that w picks.
func listWindow[T any, P pointerTo[T]](tx *Tx, w *where, o order, window Window) []T {
	rest := w.window(o, window)
	return list[T, P](tx, rest, w.args...)
}

// orNoLimit turns a limit of 0 into one that no table reaches.
func orNoLimit(limit int) int64 { return cmp.Or(int64(max(limit, 0)), 1<<40) }
