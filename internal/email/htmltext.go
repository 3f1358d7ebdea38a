package email

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

var (
	metaCharset = lazyRegexp(`(?i)<meta[^>]+charset\s*=\s*["']?([\w:.-]+)`)
	placeholder = lazyRegexp(`(?i)^(?:this (?:is an? html (?:e-?mail|message)|(?:e-?mail|message) (?:is (?:only )?in|requires|contains) html)|` +
		`(?:to view th\w+ (?:e-?mail|message), )?please (?:use|enable) (?:an )?html|your (?:e-?)?mail (?:client|reader) (?:does not|cannot) \w+ html)`)
)

func htmlCharset(source []byte) string {
	if m := metaCharset().FindSubmatch(source[:min(len(source), 2048)]); m != nil && !bytes.HasPrefix(bytes.ToLower(m[1]), []byte("utf-16")) {
		return string(m[1])
	}
	return ""
}

// isPlaceholder spots a plain alternative that only points to the HTML one.
func isPlaceholder(text string) bool {
	return len(text) < 200 && placeholder().MatchString(strings.TrimSpace(text))
}

// maxIndent bounds the quotes and lists that indent a line, and so the growth of the text.
const maxIndent = 8

// htmlText renders HTML mail as markdown-like text, with quoted history behind ">".
//
// It is one pass over the tokens. Converters that build a tree refuse deep
// nesting or take quadratic time over it, and escape text for a markdown parser
// where a model should read what was typed.
func htmlText(source string) string {
	w := textWriter{levels: map[atom.Atom]int{}}
	z := html.NewTokenizer(strings.NewReader(source))
	for {
		switch kind := z.Next(); kind {
		case html.ErrorToken:
			w.endLine()
			return strings.Trim(cleanText(w.out.String()), "\n")
		case html.TextToken:
			w.text(string(z.Text()))
		case html.StartTagToken, html.SelfClosingTagToken:
			t := z.Token()
			if kind == html.SelfClosingTagToken {
				z.NextIsNotRawText()
			}
			w.start(t)
			if kind == html.SelfClosingTagToken || isVoid(t.DataAtom) {
				w.end(t.DataAtom)
			}
		case html.EndTagToken:
			w.end(z.Token().DataAtom)
		case html.CommentToken, html.DoctypeToken:
		}
	}
}

// An element is an open tag that changes how its content is written.
type element struct {
	tag    atom.Atom
	level  int    // the number of open tags of its kind, itself included
	prefix string // before each line
	suffix string // after the content
	href   string
	start  int // where a link's text begins in the line
	number int // of a list's next item; -1 for bullets
	hidden bool
	// verbatim keeps the content's spaces and line breaks.
	verbatim bool
}

type textWriter struct {
	out    strings.Builder
	line   []byte
	open   []element // at most maxOpen
	levels map[atom.Atom]int
	marker string // opens the next line of a list item or a heading
	gap    string // comes before the next word of this line
	blanks int    // blank lines that are due
	quotes int    // the quote depth of the last line
	tight  bool   // the open p is one of Outlook's, which stands for a line
}

const maxOpen = 32

func isVoid(tag atom.Atom) bool { return tag == atom.Br || tag == atom.Hr || tag == atom.Img }

func attribute(t html.Token, key string) string {
	for _, a := range t.Attr {
		if a.Key == key {
			return a.Val
		}
	}
	return ""
}

func (w *textWriter) start(t html.Token) {
	if t.DataAtom == atom.A {
		w.end(atom.A) // links do not nest
	}
	w.levels[t.DataAtom]++
	e := element{tag: t.DataAtom, level: w.levels[t.DataAtom]}
	if t.DataAtom == atom.P {
		w.tight = strings.Contains(attribute(t, "class"), "Mso")
	}
	w.separate(t.DataAtom)
	switch t.DataAtom {
	case atom.Div, atom.Span:
		// What the sender's reader did not show is no part of what they said.
		style := strings.ReplaceAll(attribute(t, "style"), " ", "")
		e.hidden, e.verbatim = strings.Contains(style, "display:none"), strings.Contains(style, "white-space:pre")
	case atom.Sup:
		w.word("^")
	case atom.Style, atom.Script, atom.Title, atom.Template, atom.Iframe, atom.Noscript, atom.Noembed, atom.Noframes:
		e.hidden = true
	case atom.Br:
		if len(w.line) == 0 {
			w.blanks = 1
		}
		w.endLine()
	case atom.Hr:
		w.word("---")
	case atom.Img:
		if alt := oneLine(attribute(t, "alt")); alt != "" {
			w.word("[image: " + alt + "]")
		}
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		w.marker = strings.Repeat("#", int(t.Data[1]-'0')) + " "
	case atom.Blockquote:
		if !isIndent(t) {
			e.prefix = "> "
		}
	case atom.Ul, atom.Ol:
		e.prefix, e.number = "  ", -1
		if t.DataAtom == atom.Ol {
			start, _ := strconv.Atoi(attribute(t, "start"))
			e.prefix, e.number = "   ", max(start, 1)
		}
	case atom.Li:
		w.marker = "- "
		if list := w.innermost(atom.Ul, atom.Ol); list != nil && list.number > 0 {
			w.marker = strconv.Itoa(list.number) + ". "
			list.number++
		}
	case atom.Td, atom.Th:
		w.gap = clip(strings.TrimRight(w.gap, " "), 32) + " | " // empty cells keep their column
	case atom.Pre:
		e.verbatim = true
		// Thunderbird puts quoted plain text and signatures into pre.
		if w.innermost(atom.Pre, atom.Blockquote) == nil && !strings.HasPrefix(attribute(t, "class"), "moz-") {
			w.word("```")
			w.endLine()
			e.suffix = "```"
		}
	case atom.Code, atom.Tt, atom.Kbd:
		if w.innermost(atom.Pre, atom.Code, atom.Tt, atom.Kbd) == nil {
			e.suffix = "`"
			w.word(e.suffix)
		}
	case atom.Del, atom.S, atom.Strike:
		e.suffix = "~~"
		w.word(e.suffix)
	case atom.A:
		e.href, e.start = oneLine(attribute(t, "href")), len(w.line)
	}
	if (e.hidden || e.prefix != "" || e.suffix != "" || e.href != "" || e.verbatim) && (len(w.open) < maxOpen || e.hidden && !w.hidden()) {
		w.open = append(w.open, e)
	}
}

// isIndent spots the blockquote that Gmail's indent button writes.
func isIndent(t html.Token) bool {
	style := strings.ReplaceAll(attribute(t, "style"), " ", "")
	return strings.Contains(style, "border:none") && strings.Contains(style, "40px") && attribute(t, "type") != "cite"
}

func (w *textWriter) end(tag atom.Atom) {
	level := w.levels[tag]
	if level == 0 {
		return
	}
	w.levels[tag]--
	for i, e := range w.open {
		if e.tag == tag && e.level == level {
			for len(w.open) > i { // with whatever was left open inside it
				w.close()
			}
			break
		}
	}
	w.separate(tag)
	if tag == atom.Li || isHeading(tag) {
		w.marker = ""
	}
}

func isHeading(tag atom.Atom) bool {
	return slices.Contains([]atom.Atom{atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6}, tag)
}

func (w *textWriter) close() {
	e := w.open[len(w.open)-1]
	if e.prefix != "" || e.tag == atom.Pre {
		w.endLine()
	}
	switch {
	case e.href != "":
		w.link(e)
	case e.tag == atom.Pre && e.suffix != "":
		w.blanks = 0
		w.word(e.suffix)
	case len(w.line) > 0 && !w.hidden():
		w.line = append(w.line, e.suffix...)
	}
	w.open = w.open[:len(w.open)-1]
}

// link adds the target to a link's text, unless the text already shows it.
func (w *textWriter) link(e element) {
	written := string(w.line[max(e.start, 0):])
	text := strings.TrimLeft(written, " |")
	scheme, target, _ := strings.Cut(e.href, ":")
	target = strings.Trim(target, "/")
	switch strings.ToLower(scheme) {
	case "http", "https", "ftp", "mailto":
		if text != "" && !strings.Contains(text, target) {
			w.line = append(w.line[:len(w.line)-len(text)], "["+text+"]("+e.href+")"...)
		} else if len(w.line) == 0 && e.start < 0 {
			w.word("(" + e.href + ")")
		}
	}
}

// separate ends the line or the paragraph at either edge of a block.
func (w *textWriter) separate(tag atom.Atom) {
	switch tag {
	case atom.Div, atom.Li, atom.Tr, atom.Dt, atom.Dd, atom.Caption, atom.Center, atom.Section, atom.Article, atom.Header, atom.Footer, atom.Address:
		w.endLine()
	case atom.P, atom.Ul, atom.Ol, atom.Dl, atom.Table, atom.Blockquote, atom.Pre, atom.Hr, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		w.endLine()
		if w.innermost(atom.Ul, atom.Ol) == nil && (tag != atom.P || !w.tight) {
			w.blanks = 1
		}
	}
}

func (w *textWriter) innermost(tags ...atom.Atom) *element {
	for i := range slices.Backward(w.open) {
		if slices.Contains(tags, w.open[i].tag) {
			return &w.open[i]
		}
	}
	return nil
}

func (w *textWriter) hidden() bool {
	return slices.ContainsFunc(w.open, func(e element) bool { return e.hidden })
}

func (w *textWriter) text(s string) {
	if w.hidden() {
		return
	}
	if slices.ContainsFunc(w.open, func(e element) bool { return e.verbatim }) {
		w.word("") // the space that is due before it
		for line := range strings.Lines(s) {
			text, ended := strings.CutSuffix(line, "\n")
			w.line = append(w.line, text...)
			if ended {
				if len(w.line) == 0 && !strings.HasSuffix(w.out.String(), "```\n") {
					w.blanks++
				}
				w.endLine()
			}
		}
		return
	}
	for s != "" {
		end := strings.IndexAny(s, " \t\n\f")
		if end < 0 {
			w.word(s)
			return
		}
		if end > 0 {
			w.word(s[:end])
		}
		if s = s[end+1:]; w.gap == "" {
			w.gap = " "
		}
	}
}

func (w *textWriter) word(s string) {
	if w.hidden() {
		return
	}
	if len(w.line) > 0 {
		w.line = append(w.line, w.gap...)
	}
	w.line, w.gap = append(w.line, s...), ""
}

func (w *textWriter) endLine() {
	if len(w.line) == 0 {
		return
	}
	// Editors indent and pad with no-break spaces.
	text := strings.TrimRightFunc(strings.ReplaceAll(string(w.line), "\u00a0", " "), func(r rune) bool {
		return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff'
	})
	w.line = w.line[:0]
	if text == "" {
		w.blanks = max(w.blanks, 1)
		return
	}
	prefixes, quotes := make([]string, 0, maxIndent+3), 0
	for i := range w.open {
		e := &w.open[i]
		if e.start = -1; e.prefix != "" && len(prefixes) < maxIndent {
			prefixes = append(prefixes, e.prefix)
			quotes += strings.Count(e.prefix, ">")
		}
	}
	if n := len(prefixes); n > 0 && prefixes[n-1] != "> " && w.marker != "" {
		prefixes = prefixes[:n-1] // the marker takes the place of its list's indent
	}
	for range w.blanks {
		w.out.WriteString(strings.Repeat(">", min(quotes, w.quotes, 1)) + "\n")
	}
	for _, s := range append(prefixes, w.marker, text, "\n") {
		w.out.WriteString(s)
	}
	w.marker, w.blanks, w.quotes = "", 0, quotes
}
