// Package term prepares text for a terminal: it takes control codes out of what
// other people wrote, and colours and aligns what the commands print.
package term

import (
	"regexp"
	"strings"
	"unicode"
)

// escapes matches ECMA-48 sequences. One that is never terminated loses only
// its introducer, so it cannot hide the text that follows.
var escapes = regexp.MustCompile(
	`(?:\x1b\[|\x{9b})[0-?]*[ -/]*[@-~]` + // control sequences: colour, cursor
		`|(?:\x1b[\]PX^_]|[\x{90}\x{98}\x{9d}-\x{9f}])[^\a\x1b\x{9c}\n]*(?:\a|\x1b\\|\x{9c})` + // strings: title, link, clipboard
		`|\x1b[ -/]*[0-~]`)

// Clean removes escape sequences, control characters other than newline and
// tab, and the characters that reorder text. Invalid UTF-8 becomes U+FFFD.
func Clean(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, escapes.ReplaceAllString(s, ""))
}

// Line is Clean on one line: each run of white space becomes one space, and
// text longer than limit runes is cut to that many, the last an ellipsis.
// A limit of zero or less cuts nothing.
func Line(s string, limit int) string {
	s = strings.Join(strings.Fields(Clean(s)), " ")
	runes, cut := 0, 0
	for i := range s {
		switch runes++; {
		case runes == limit:
			cut = i
		case runes > limit && limit > 0:
			return s[:cut] + "…"
		}
	}
	return s
}

// FirstLine is Line of the first line that is not blank.
func FirstLine(s string, limit int) string {
	first, _, _ := strings.Cut(strings.TrimSpace(s), "\n")
	return Line(first, limit)
}
