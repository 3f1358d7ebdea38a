package email

import (
	"slices"
	"strings"
	"unicode"
)

const (
	// maxSeen bounds the text that a Seen takes in, and maxWork the bytes that it
	// compares for one mail. Past either, history is kept.
	maxSeen = 4 << 20
	maxWork = 32 << 20
	// minMatch is the length from which a match, in bytes of a key, is no coincidence.
	minMatch = 20
)

// Seen is the text that a reader has had. The zero value has none.
type Seen struct {
	mails []keyed
	// links has the addresses in those mails, without their scheme.
	links map[string]bool
	size  int
}

// Add takes in a text, with each mail that it quotes.
func (s *Seen) Add(text string) {
	text = clip(text, min(maxCutText, maxSeen-s.size))
	s.size += len(text)
	if s.links == nil {
		s.links = map[string]bool{}
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("<>()[]`*\"", r) }) {
		if link := bareLink(word); strings.Contains(link, ".") {
			s.links[link] = true
		}
	}
	q := newQuoting(text, nil)
	for _, section := range q.sections {
		if k := keyLines(q.bare.lines[section.header.end:section.end]); k.key != "" {
			s.mails = append(s.mails, k)
		}
	}
}

// AddHTML is Add for the HTML of a mail, which is what most clients quote.
func (s *Seen) AddHTML(source string) {
	if s.size < maxSeen {
		s.Add(htmlText(clip(source, maxCutText)))
	}
}

// Unseen returns the text of m less the quoted lines that the reader has had.
// Kept history costs some tokens, while cut text loses a request; so every doubt keeps.
func (s *Seen) Unseen(m *Mail) string {
	if len(s.mails) == 0 || !m.mayHaveHistory() {
		return m.FullText
	}
	q, c := newQuoting(m.FullText, m.To), comparison{Seen: s}
	for i := range q.sections {
		c.mark(q, &q.sections[i])
	}
	return q.cut()
}

// hasNewLink reports whether a line has an address that its key leaves out, and
// that a person may have typed. Outlook sets the targets that it rewrites with no space.
func (s *Seen) hasNewLink(line string) bool {
	for word := range strings.FieldsSeq(line) {
		if link, _, closed := strings.Cut(word, ">"); closed && strings.HasPrefix(link, "<http") && !s.links[bareLink(link[1:])] {
			return true
		}
	}
	return false
}

func bareLink(word string) string {
	return strings.TrimRight(strings.TrimPrefix(strings.TrimPrefix(word, "https://"), "http://"), "/.,;:!?")
}

// keyed is some lines without all that clients change when they quote: white
// space and wrapping, markup, punctuation, and the targets of links.
type keyed struct {
	key string
	// ends has the offset in key at which each line ends.
	ends []int
}

var (
	// lineStart is a code fence with its language, or the mark of a list's item.
	lineStart = lazyRegexp("^\\s*(?:```[\\w+-]*\\s*$|(?:\\d{1,3}[.)]|[-+*•·o])\\s+)")
	// linkTarget is what a link or a picture leaves in the text that is made of HTML.
	linkTarget = lazyRegexp(`<(?:https?|mailto|tel):[^\s<>]*>|\]\((?:https?|mailto):[^\s()]*\)|\[cid:[^\s\]]*\]`)
)

func keyLines(lines []string) keyed {
	var key strings.Builder
	ends := make([]int, len(lines))
	for i, line := range lines {
		line = trimEnd(line) // "2. " alone is an answer
		line = line[len(lineStart().FindString(line)):]
		if strings.ContainsAny(line, "<]") {
			line = linkTarget().ReplaceAllString(line, "")
		}
		for at, r := range line {
			if isWording(r) || startsNumber(line[at:]) {
				key.WriteRune(r)
			}
		}
		ends[i] = key.Len()
	}
	return keyed{key.String(), ends}
}

// isWording counts an emoji or a "?", which can be a whole answer, but no bullet or box line.
func isWording(r rune) bool {
	isSymbol := r > unicode.MaxASCII && unicode.Is(unicode.So, r) && (r < '─' || r > '◿')
	return unicode.IsLetter(r) || unicode.IsDigit(r) || isSymbol || strings.ContainsRune("?!+~", r)
}

// startsNumber spots a sign or a decimal mark before a digit, which a writer may have corrected.
func startsNumber(s string) bool {
	return len(s) > 1 && (s[0] == '-' || s[0] == '.' || s[0] == ',') && '0' <= s[1] && s[1] <= '9'
}

// from gives the key from line i on, and how many bytes of it are that line's.
func (k keyed) from(i int) (key string, n int) {
	start := 0
	if i > 0 {
		start = k.ends[i-1]
	}
	return k.key[start:], k.ends[i] - start
}

// A place is an offset in the key of a mail that was seen.
type place struct {
	keyed
	at int
}

func (p place) rest() string { return p.key[p.at:] }

// endsLine reports whether a line of the mail ends n bytes on.
func (p place) endsLine(n int) bool {
	_, found := slices.BinarySearch(p.ends, p.at+n)
	return found
}

// has reports whether the first n bytes of key come next. A short line must end
// where one of the mail's does or be followed as it is there, or the answer "No"
// would be found in "Note".
func (p place) has(key string, n int) bool {
	return strings.HasPrefix(p.rest(), key[:n]) && (p.endsLine(n) || len(key) >= minMatch && strings.HasPrefix(p.rest(), key[:minMatch]))
}

// A comparison follows each section of one text through the mail that it quotes.
// It only moves forward there, so an answer that repeats its question's words is new.
type comparison struct {
	*Seen
	work int
}

// mark marks the old lines of a section.
func (c *comparison) mark(q *quoting, s *section) {
	body := s.header.end
	quote, t := keyLines(q.bare.lines[body:s.end]), trail{}
	for i := body; i < s.end; i++ {
		key, n := quote.from(i - body)
		switch unmarked := s.marked && !q.is(i, quotedLine); {
		case unmarked && (n == 0 || !t.wraps(key, n)):
			t.broken = t.broken || n > 0
		case n > 0 && !c.follow(&t, key, n), c.hasNewLink(q.lines[i]):
		case n > 0:
			q.states[i] = old
		default:
			q.states[i] = filler
		}
	}
	s.reachesEnd = t.rest() == ""
}

// A trail is how far a section has been followed.
type trail struct {
	// place is empty until the quoted mail is known.
	place
	// broken is set after a line that was not found, and strays counts those.
	broken bool
	strays int
	// cited counts the lines that are yet to stay although they are found.
	cited int
}

// wraps reports whether a line with no ">" is the end of a quoted one that was too long.
func (t *trail) wraps(key string, n int) bool { return !t.broken && !t.endsLine(0) && t.has(key, n) }

// follow moves past a line, which is the first n bytes of key, and reports whether it can go.
func (c *comparison) follow(t *trail, key string, n int) bool {
	found := t.has(key, n)
	// A line between two that belong together was put there, wherever else its words are.
	if inserted := len(key) >= n+minMatch && strings.HasPrefix(t.rest(), key[n:n+minMatch]); !found && !inserted {
		t.place, found = c.locate(t.place, key, n)
	}
	if t.key == "" && t.strays < contextLines {
		// A quote from the middle of a mail shows what the writer means, so its start stays.
		if t.place, found = c.search(key, n); found {
			t.cited = contextLines
		}
	}
	if t.broken = !found; t.broken {
		t.strays++
		return false
	}
	t.at, t.cited = t.at+n, t.cited-1
	return t.cited < 0
}

// locate finds a line that does not come next: further on in the same mail, or at
// the start of another. If it does not, the place is still the best that is known.
func (c *comparison) locate(here place, key string, n int) (place, bool) {
	if at := c.index(here.rest(), key, n); at >= 0 {
		return place{here.keyed, here.at + at}, true
	}
	var best place
	longest := 0
	for i := 0; i < len(c.mails) && c.work < maxWork; i++ {
		common := commonPrefix(c.mails[i].key, key)
		if c.work += 8 + common; common > longest || common == longest && common == len(c.mails[i].key) {
			best, longest = place{keyed: c.mails[i]}, common
		}
	}
	switch {
	case here.key == "" && (longest >= minMatch || best.has(key, n)):
	case longest >= minMatch && longest > commonPrefix(here.key, key) && (longest > n || longest == len(best.key)):
		// It takes more than a line to leave a mail, since an answer may repeat how one began.
	default:
		return here, false
	}
	return best, best.has(key, n)
}

// search finds a line anywhere.
func (c *comparison) search(key string, n int) (place, bool) {
	for i := 0; i < len(c.mails) && c.work < maxWork; i++ {
		if at := c.index(c.mails[i].key, key, n); at >= 0 {
			return place{c.mails[i], at}, true
		}
	}
	return place{}, false
}

// index finds the first n bytes of key, and as many more as make them telling.
func (c *comparison) index(seen, key string, n int) int {
	if c.work >= maxWork || len(key) < minMatch {
		return -1
	}
	c.work += 8 + len(seen)
	return strings.Index(seen, key[:max(n, minMatch)])
}

func commonPrefix(a, b string) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
