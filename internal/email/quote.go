package email

import (
	"slices"
	"strings"
)

// Quoted history is cut in three steps. The text is split into sections, one for
// each mail that it quotes. The lines that the reader has had before are marked as
// old: by Seen, which compares, or by markHistory, where there is nothing to compare
// with. Then those lines go, but for the few that an answer stands under.

const (
	// maxCutText bounds the text that is searched for history. Longer text stays whole.
	maxCutText = 1 << 20
	// An answer keeps the old lines above it until they reach either of these.
	contextLines = 4
	contextBytes = 240
	// omission stands for the old lines above those.
	omission = "[…]"
)

// DependsOnThread reports whether the mail quotes anything that an agent may have
// seen. If it does not, every agent gets FullText.
func (m *Mail) DependsOnThread() bool {
	if !m.mayHaveHistory() {
		return false
	}
	q := newQuoting(m.FullText, m.To)
	return len(q.sections) > 1 || slices.Contains(q.kinds, quotedLine)
}

// mayHaveHistory is true of a person's reply. Whatever other mail quotes was put there on purpose.
func (m *Mail) mayHaveHistory() bool {
	isReply := m.InReplyTo != "" || len(m.References) > 0 || replyPrefix().MatchString(m.Subject)
	return isReply && m.Marks.Hops == 0 && len(m.FullText) <= maxCutText
}

// newText returns what is new in m to a reader who has seen all the mail that it replies to.
func newText(m *Mail) string {
	if !m.mayHaveHistory() || forwardPrefix().MatchString(m.Subject) {
		return m.FullText
	}
	q := newQuoting(m.FullText, m.To)
	q.markHistory()
	if text := q.cut(); strings.TrimSpace(text) != "" {
		return text
	}
	return m.FullText
}

// A quoting is a text on its way through those steps.
type quoting struct {
	page
	// bare is the page without its ">" marks.
	bare     page
	sections []section
	states   []lineState
}

type lineState uint8

const (
	fresh lineState = iota
	old
	// filler has no words, and goes or stays with the lines around it.
	filler
)

// A section is a quote header and the lines under it. The first section of a text has an empty header.
type section struct {
	header quoteHeader
	end    int
	// marked is set if the quoted lines have ">", so that the others are the writer's.
	marked bool
	// reachesEnd is set if the old lines are known to go as far as their mail did.
	reachesEnd bool
}

func newQuoting(text string, to []Address) *quoting {
	q := &quoting{page: newPage(text), sections: []section{{marked: true}}}
	q.bare, q.states = q.unquoted(), make([]lineState, len(q.lines))
	for i, line := range q.bare.lines {
		if isRule(line) {
			q.states[i] = filler
		}
	}
	for _, h := range q.bare.quoteHeaders(to) {
		q.sections[len(q.sections)-1].end = h.start
		q.sections = append(q.sections, section{header: h, marked: q.is(h.start, quotedLine) || q.is(q.next(h.end), quotedLine)})
	}
	q.sections[len(q.sections)-1].end = len(q.lines)
	return q
}

// markHistory marks as old all that a mail client has quoted, as far as a forward.
func (q *quoting) markHistory() {
	for n, s := range q.sections {
		body := s.header.end
		// People type a greeting between the attribution and the first quote.
		if !s.marked && s.header.sure && (!s.header.attribution || !slices.Contains(q.kinds[body:s.end], quotedLine)) {
			// With no marks, nothing shows where the history ends.
			for i := s.header.start; i < len(q.lines); i++ {
				q.states[i] = old
			}
			return
		}
		for i, inHistory := body, n > 0; i < s.end; i++ {
			switch {
			case q.states[i] == filler:
			case inHistory && q.is(i, quotedLine):
				q.states[i] = old
			case isForwardBanner(q.bare.lines[i]):
				return
			case q.is(q.next(i+1), quotedLine) && readAttribution(q.lines[i]).clues == 3:
				inHistory = true // some clients put the attribution on the writer's last line, which has to stay
			}
		}
	}
}

// cut returns the text without its old lines. A blank line stands for each run of them.
func (q *quoting) cut() string {
	for _, s := range q.sections {
		q.keepAnswered(s)
	}
	var parts []string
	kept := 0
	for i := 0; i < len(q.lines); i++ {
		if q.states[i] != old {
			continue
		}
		from := i
		for from > kept && q.states[from-1] == filler && isRule(q.bare.lines[from-1]) {
			from--
		}
		parts = append(parts, strings.Join(q.lines[kept:from], "\n"))
		for i < len(q.lines) && q.states[i] != fresh {
			i++
		}
		for kept = i; i < len(q.lines) && q.states[kept-1] == filler && !q.bare.is(kept-1, blankLine); {
			kept-- // such as the "-- " above a signature
		}
	}
	return joinText(append(parts, strings.Join(q.lines[kept:], "\n"))...)
}

// keepAnswered keeps the context of a section's answers, and its header if the section quotes anything new.
func (q *quoting) keepAnswered(s section) {
	body, bottom := s.header.end, s.end-1
	for bottom >= body && q.states[bottom] != old {
		bottom--
	}
	if bottom < body {
		return
	}
	// above is the last old line, until an answer has been found under it.
	above, answered, inFooter, quotesNews := -1, false, false, false
	for i := body; i < s.end; i++ {
		if q.states[i] == old {
			above = i
		}
		if q.states[i] != fresh {
			continue
		}
		if above >= 0 {
			// What stands apart under a whole mail is about all of it, as it would be above it.
			apart := s.reachesEnd && !answered && slices.Contains(q.bare.kinds[above:i], blankLine)
			if inFooter = above == bottom && (apart || q.isSignature(q.bare.next(above+1))); !inFooter {
				q.keepContext(body, above)
			}
			above, answered = -1, true
		}
		quotesNews = quotesNews || q.is(i, quotedLine) || !s.marked && !inFooter
	}
	for i := s.header.start; i < body && !quotesNews; i++ {
		q.states[i] = old
	}
}

// keepContext keeps the end of the old paragraph whose last line is i.
func (q *quoting) keepContext(top, i int) {
	for lines, size := 0, 0; i >= top && q.states[i] != fresh && !q.bare.is(i, blankLine) && lines < contextLines && size < contextBytes; i-- {
		q.states[i], lines, size = fresh, lines+1, size+len(q.lines[i])
	}
	for i >= top && q.states[i] == filler {
		i--
	}
	if i >= top && q.states[i] == old {
		if q.states[i], q.lines[i] = fresh, omission; q.is(i, quotedLine) {
			q.lines[i] = "> " + omission
		}
	}
}
