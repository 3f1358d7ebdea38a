package email

import "strings"

// newText returns the text of m less its trailing quoted history.
func newText(m *Mail) string {
	if before, _, ok := strings.Cut(m.FullText, "\n-----Original Message-----"); ok && !forwardPrefix().MatchString(m.Subject) && trimEnd(before) != "" {
		return trimEnd(before)
	}
	return m.FullText
}
