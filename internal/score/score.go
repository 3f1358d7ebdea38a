// Package score reads the number that a score command prints, and knows which files belong to such a command. It does no I/O.
package score

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"agenticmail/internal/text/lazy"
)

// Score is a number in a command's output.
type Score struct {
	Value float64
	// Unit is set if the number is a time.
	Unit string
	// Line is the line that has it.
	Line string
}

// token matches a word, an ellipsis, or a number with the letters that stick to it.
// Words are matched so that the digits in p99 or v1.2 are not taken for numbers.
var token = lazy.Regexp(`[\pL_][\pL\d_]*(?:\.\d+)*|∞|\.\.+|` +
	`([-−]?(?:(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?)([\pL_.][\pL\d_.]*)?\b`)

var (
	notFinite = lazy.Regexp(`^(?i:nan|inf|infinity|∞)$`)
	// endsInWord matches what makes the "-" after it a hyphen, as in 2026-01-05 or BenchmarkSort-8.
	endsInWord = lazy.Regexp(`[\pL\d_-]$`)
	nextWord   = lazy.Regexp(`^ ?(\pL+)`)
)

var timeUnits = map[string]time.Duration{
	"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "μs": time.Microsecond, "ms": time.Millisecond, "s": time.Second,
}

// Read finds the last number in some output that has no terminal controls. Its error says what the command did instead.
func Read(output string) (Score, error) {
	for _, line := range slices.Backward(strings.Split(output, "\n")) {
		for _, at := range slices.Backward(token().FindAllStringSubmatchIndex(line, -1)) {
			s, ok := parse(line, at)
			if word := line[at[0]:at[1]]; notFinite().MatchString(word) || math.IsInf(s.Value, 0) {
				return Score{}, fmt.Errorf("printed %.40s, which is no finite number", word)
			} else if ok {
				return s, nil
			}
		}
	}
	return Score{}, errors.New("printed no number")
}

// parse reads one match of token, and reports whether it is a number.
func parse(line string, at []int) (Score, bool) {
	if at[2] < 0 {
		return Score{}, false
	}
	s := Score{Line: strings.TrimSpace(line)}
	if strings.ContainsAny(line[at[3]:at[1]], "0123456789") { // a version, a hash, or a time such as 1m30s
		d, err := time.ParseDuration(line[at[0]:at[1]])
		s.Value, s.Unit = d.Seconds(), "s"
		return s, err == nil
	}
	digits := strings.NewReplacer(",", "", "−", "-").Replace(line[at[2]:at[3]])
	if endsInWord().MatchString(line[max(0, at[0]-4):at[0]]) {
		digits = strings.TrimPrefix(digits, "-")
	}
	s.Value, _ = strconv.ParseFloat(digits, 64) // it is well formed, and infinite if it is out of range
	if next := nextWord().FindStringSubmatch(line[at[3]:]); next != nil && timeUnits[next[1]] != 0 {
		s.Unit = next[1]
	}
	return s, true
}

// In converts a time to another unit of time, since many tools choose the unit by the size. It changes no other score.
func (s Score) In(unit string) Score {
	if from, to := timeUnits[s.Unit], timeUnits[unit]; from != 0 && to != 0 && from != to {
		// The rounding keeps 1.1s equal to 1100ms.
		s.Value, _ = strconv.ParseFloat(strconv.FormatFloat(s.Value*float64(from)/float64(to), 'g', 15, 64), 64)
		s.Unit = unit
	}
	return s
}

// Better reports whether a value is strictly better than the best so far.
func Better(value, best float64, lower bool) bool {
	return lower && value < best || !lower && value > best
}

// Format writes a value with all its digits.
func Format(value float64) string {
	if size := math.Abs(value); size != 0 && (size < 1e-6 || size >= 1e15) {
		return strconv.FormatFloat(value, 'g', -1, 64)
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}
