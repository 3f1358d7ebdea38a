package store

import (
	"reflect"
	"strconv"
	"strings"
)

// where builds a WHERE clause from the conditions that a caller set.
type where struct {
	terms []string
	args  []any
}

// newWhere begins a clause with one condition.
func newWhere(term string, args ...any) *where {
	w := &where{}
	w.and(term, args...)
	return w
}

// and adds a condition in which each ? stands for the next of args.
func (w *where) and(term string, args ...any) {
	for _, arg := range args {
		w.args = append(w.args, arg)
		term = strings.Replace(term, "?", "$"+strconv.Itoa(len(w.args)), 1)
	}
	w.terms = append(w.terms, term)
}

// andIfSet adds a condition with one ?, unless its argument is zero.
func (w *where) andIfSet(term string, arg any) {
	if !reflect.ValueOf(arg).IsZero() {
		w.and(term, arg)
	}
}

// contains adds a search for text, whatever its letter case, in a SQL expression.
func (w *where) contains(expr, text string) {
	if text != "" {
		escaped := strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`).Replace(text)
		w.and("LOWER("+expr+`) LIKE LOWER(?) ESCAPE '\'`, "%"+escaped+"%")
	}
}

func (w *where) String() string {
	if len(w.terms) == 0 {
		return ""
	}
	return "WHERE " + strings.Join(w.terms, " AND ")
}
