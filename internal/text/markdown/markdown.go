// Package markdown puts someone else's text into markdown, in marks that nothing in it can close.
package markdown

import (
	"strings"

	"agenticmail/internal/text/term"
)

// Fence makes a code block that shows s as it is.
func Fence(s string) string {
	bar := delimiter(s, 3)
	return bar + "\n" + strings.TrimRight(s, "\n") + "\n" + bar
}

// Code shows a command or a path within a line.
func Code(s string) string {
	s = term.Line(s, 200)
	if bar := delimiter(s, 1); len(bar) > 1 {
		return bar + " " + s + " " + bar
	}
	return "`" + s + "`"
}

// delimiter gives more backticks than any run of them in s, and no fewer than least.
func delimiter(s string, least int) string {
	for run := range strings.FieldsFuncSeq(s, func(r rune) bool { return r != '`' }) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}
