package email

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// digest is the same for two copies of one mail, whatever their servers added to the header.
func digest(m *Mail) string {
	h := sha256.New()
	for _, field := range []string{fmt.Sprint(m.Date.Unix()), m.Subject, m.FullText, m.HTML} {
		fmt.Fprintf(h, "%d:%s", len(field), field)
	}
	for _, file := range m.Attachments {
		fmt.Fprintf(h, "%q%d:", file.Name, len(file.Data))
		h.Write(file.Data)
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}

// DifferingHTML gives the words, links and titles of an HTML part, hidden or
// not, if it has any that the text lacks. Otherwise it gives "".
func DifferingHTML(text, source string) string {
	if source == "" {
		return ""
	}
	known := map[string]bool{"mailto": true, "http": true, "https": true, "tel": true} // a bare address gets one in its link
	for _, word := range Words(text) {
		known[word] = true
	}
	content := htmlContent(source)
	if slices.ContainsFunc(Words(content), func(word string) bool { return !known[word] }) {
		return content
	}
	return ""
}

func htmlContent(source string) string {
	var parts []string
	inStyle := false
	for z := html.NewTokenizer(strings.NewReader(source)); z.Next() != html.ErrorToken; {
		t := z.Token()
		if t.Type == html.TextToken && !inStyle {
			parts = append(parts, t.Data)
		}
		inStyle = t.Type == html.StartTagToken && t.DataAtom == atom.Style
		for _, a := range t.Attr {
			if slices.Contains([]string{"href", "src", "alt", "title"}, a.Key) && a.Val != "" && !strings.HasPrefix(a.Val, "cid:") {
				parts = append(parts, "<"+a.Val+">")
			}
		}
	}
	return oneLine(strings.Join(parts, " "))
}

// Words gives the runs of letters and digits in a text, in lower case.
func Words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// maxOwnText bounds the text that is searched for a short reply.
const maxOwnText = 256 << 10

// OwnLines gives the lines that the writer of a short reply typed: those above
// the first quote or, if there are none, those below the last. Blank lines are
// left out, and so is all from a signature or a copied header on.
func OwnLines(text string) []string {
	p := newPage(clip(text, maxOwnText))
	top := slices.Index(p.kinds, quotedLine)
	if top < 0 {
		return typed(p.lines)
	}
	above := p.lines[:top]
	if last := p.previous(top); last >= 0 && endsWithColon(strings.TrimSpace(p.lines[last])) {
		above = p.lines[:last] // the client's "On Monday, Ada wrote:"
	}
	if p.next(0) < len(above) || len(text) > maxOwnText {
		return typed(above)
	}
	end := len(p.lines)
	for !p.is(end-1, quotedLine) {
		end--
	}
	return typed(p.lines[end:])
}

// AllOwnLines is OwnLines for a reply of which no word may be missed. It also has the
// lines that lead into a quote, stand between quotes, or follow a rule or a phone's signature.
func AllOwnLines(text string) (own []string) {
	p := newPage(clip(text, maxOwnText))
	for _, h := range p.quoteHeaders(nil) {
		if h.sure && !p.is(p.next(h.end), quotedLine) {
			h.end = len(p.lines) // with no marks, nothing shows where the history ends
		}
		for i := h.start; i < h.end; i++ {
			p.kinds[i] = quotedLine
		}
		if h.end == len(p.lines) {
			break
		}
	}
	inSignature := false
	for i, line := range p.lines {
		line = strings.TrimSpace(strings.Trim(line, "\ufeff\u200b"))
		switch {
		case p.is(i, quotedLine), line == "--":
			inSignature = line == "--"
		case inSignature, isRule(line), isPhoneSignature(strings.ToLower(line)):
		case p.is(p.next(i+1), quotedLine) && isBareAttribution(line):
		default:
			own = append(own, line)
		}
	}
	return own
}

// isBareAttribution takes "Ada wrote:" and "On Monday, Ada wrote:", but not "Drop what Ada wrote:".
func isBareAttribution(line string) bool {
	a := readAttribution(line)
	name := strings.Fields(a.name)
	return a.verb && (len(name) <= 1 || a.clues >= 2 || slices.Contains(leads, name[0]))
}

func typed(lines []string) (own []string) {
	for _, line := range lines {
		line = strings.TrimSpace(strings.Trim(line, "\ufeff\u200b"))
		switch lower := strings.ToLower(line); {
		case line == "":
		case isRule(line), isPhoneSignature(lower), strings.HasPrefix(line, "-----"), strings.HasPrefix(strings.TrimLeft(lower, "*"), "from:"):
			return own
		default:
			own = append(own, line)
		}
	}
	return own
}
