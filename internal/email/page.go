package email

import (
	"slices"
	"strings"
)

type lineKind uint8

const (
	blankLine lineKind = iota
	plainLine
	quotedLine
	codeLine
)

// A page is a text in lines.
type page struct {
	lines []string
	kinds []lineKind
}

func newPage(text string) page { return pageOf(strings.Split(text, "\n")) }

func pageOf(lines []string) page {
	p := page{lines: lines, kinds: make([]lineKind, len(lines))}
	fenced := false
	for i, line := range p.lines {
		trimmed := strings.TrimSpace(line)
		fence := IsFence(line)
		switch {
		case fence || fenced:
			p.kinds[i], fenced = codeLine, fenced != fence
		case trimmed == "":
			p.kinds[i] = blankLine
		case isQuoted(line):
			p.kinds[i] = quotedLine
		default:
			p.kinds[i] = plainLine
		}
	}
	return p
}

// IsFence reports whether a line opens or closes a block of code with backquotes.
func IsFence(line string) bool {
	return strings.HasPrefix(strings.TrimSpace(line), "```") && strings.Count(line, "```") == 1
}

// isQuoted takes ">:" for the end of an attribution that was wrapped.
func isQuoted(line string) bool {
	line = strings.TrimPrefix(line, " ")
	return strings.HasPrefix(line, ">") && !strings.HasPrefix(line, ">:") && !isGroupWise(line)
}

// unquoted gives the same lines without their ">" marks, however many.
func (p page) unquoted() page {
	lines := slices.Clone(p.lines)
	for i := range lines {
		for p.is(i, quotedLine) && isQuoted(lines[i]) {
			_, lines[i], _ = strings.Cut(lines[i], ">")
		}
	}
	return pageOf(lines)
}

// is reports whether line i exists and is of that kind.
func (p page) is(i int, kind lineKind) bool { return i >= 0 && i < len(p.kinds) && p.kinds[i] == kind }

// next returns the first line from i on that is not blank, or the end.
func (p page) next(i int) int {
	for p.is(i, blankLine) {
		i++
	}
	return i
}

// previous returns the last line before i that is not blank, or -1.
func (p page) previous(i int) int {
	for i--; p.is(i, blankLine); {
		i--
	}
	return i
}

// isSignature reports whether all from line i on is a signature, a list's footer or nothing.
func (p page) isSignature(i int) bool {
	if i = p.next(i); i == len(p.lines) {
		return true
	}
	line := strings.ToLower(strings.TrimSpace(p.lines[i]))
	if i+1 == len(p.lines) {
		return isPhoneSignature(line)
	}
	return line == "--" || strings.HasPrefix(line, "_____") && strings.Contains(p.lines[i+1], "mailing list")
}

var (
	phoneSignature = lazyRegexp(`^(?:(?:sent (?:from|with) |get outlook for ).{1,49}|sent via .{0,40}(?:phone|android|galaxy).{0,40}|` +
		`(?:von meinem|gesendet|envoyé|enviado|inviato|verzonden|verstuurd|skickat|sendt) .{0,30}(?:iphone|ipad|android|galaxy|outlook).{0,20})$`)
	bracketedLink = lazyRegexp(`[<(]https?://\S+[>)]`)
)

// isPhoneSignature reports whether a line, in lower case, is one that an app adds unasked.
func isPhoneSignature(line string) bool {
	if len(line) >= 300 {
		return false
	}
	if strings.Contains(line, "://") { // this is asked of every line, and the search costs far more
		line = bracketedLink().ReplaceAllString(line, "")
	}
	return phoneSignature().MatchString(line)
}

// isRule reports whether line is blank or only draws a line.
func isRule(line string) bool {
	return strings.Trim(line, "-_=—─* \t\u00a0") == ""
}

func endsWithColon(s string) bool { return strings.HasSuffix(s, ":") || strings.HasSuffix(s, "：") }

func containsAny(s string, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(s, phrase) })
}
