// Package environ reads and changes the environment that is given to another program.
package environ

import (
	"iter"
	"slices"
	"strings"
)

// List holds NAME=value entries, of which the last for a name counts. Its methods leave it unchanged.
type List []string

// Get returns a variable's value, or "".
func (l List) Get(name string) string {
	for _, entry := range slices.Backward(l) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Has reports whether a variable is set, even to "".
func (l List) Has(name string) bool {
	return slices.ContainsFunc(l, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
}

// All yields each name with its value, in order.
func (l List) All() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, entry := range l {
			if name, value, _ := strings.Cut(entry, "="); !yield(name, value) {
				return
			}
		}
	}
}

// With sets a variable.
func (l List) With(name, value string) List { return append(l.Without(name), name+"="+value) }

// Without removes variables.
func (l List) Without(names ...string) List {
	return slices.DeleteFunc(slices.Clone(l), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}
