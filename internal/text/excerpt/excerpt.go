// Package excerpt keeps the start and the end of a command's output.
package excerpt

import (
	"fmt"
	"regexp"
)

// How many bytes are kept.
const (
	headSize = 4 << 10
	tailSize = 12 << 10
)

// Writer takes any amount of output. The zero value is ready for use.
type Writer struct {
	head, tail []byte
	skipped    int
}

func (w *Writer) Write(p []byte) (int, error) {
	n := min(len(p), headSize-len(w.head))
	w.head, w.tail = append(w.head, p[:n]...), append(w.tail, p[n:]...)
	if excess := len(w.tail) - tailSize; excess > 0 {
		w.tail, w.skipped = w.tail[excess:], w.skipped+excess
	}
	return len(p), nil
}

// String gives what was kept, with a line that says how much was not.
func (w *Writer) String() string {
	if w.skipped == 0 {
		return string(w.head) + string(w.tail)
	}
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", w.head, w.skipped, w.tail)
}

// gap matches all up to the line that String puts in, and the word that may be cut short after it.
var gap = regexp.MustCompile(`(?s)^.*\n\[\d+ bytes left out\]\n\S*`)

// End gives the end of an excerpt, as far as that is the command's own output and is whole.
func End(excerpt string) string { return gap.ReplaceAllString(excerpt, "") }
