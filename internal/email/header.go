package email

import (
	"bytes"
	"mime"
	"strings"
	"unicode"
)

// A field is one header field as it came, with its folds and its line end.
type field struct {
	name string
	raw  []byte
}

// value returns what follows the colon, unfolded but not decoded.
func (f field) value() string {
	_, v, _ := bytes.Cut(f.raw, []byte(":"))
	return strings.ReplaceAll(strings.ReplaceAll(string(bytes.TrimSpace(v)), "\r\n", ""), "\n", "")
}

// A header is a header block. The libraries' readers give up at the first bad
// line, which would lose the sender of a mail that people can read.
type header struct {
	fields []field
	// broken is set if a line is neither a field nor a fold. Two programs may
	// then disagree on what the header says.
	broken bool
}

func (h header) all(name string) []string {
	var values []string
	for _, f := range h.fields {
		if f.is(name) {
			values = append(values, f.value())
		}
	}
	return values
}

func (h header) lookup(name string) (string, bool) {
	for _, f := range h.fields {
		if f.is(name) {
			return f.value(), true
		}
	}
	return "", false
}

func (h header) get(name string) string {
	v, _ := h.lookup(name)
	return v
}

func (f field) is(name string) bool {
	return len(f.name) == len(name) && strings.EqualFold(f.name, name)
}

// unwrap removes what saving a mail to a file adds: a byte order mark, blank
// lines, an mbox From line, and the line ends of the classic Mac OS.
func unwrap(raw []byte) []byte {
	if bytes.HasPrefix(raw, []byte("\xff\xfe")) || bytes.HasPrefix(raw, []byte("\xfe\xff")) {
		raw = []byte(decodeCharset(raw, "utf-16"))
	}
	raw = bytes.TrimPrefix(raw, []byte("\ufeff"))
	if bytes.IndexByte(raw, '\n') < 0 {
		raw = bytes.ReplaceAll(raw, []byte("\r"), []byte("\n"))
	}
	rest := bytes.TrimLeft(raw, " \t\r\n")
	if bytes.HasPrefix(rest, []byte("From ")) && fieldName(rest) == "" {
		_, rest, _ = bytes.Cut(rest, []byte("\n"))
	}
	if fieldName(rest) == "" {
		return raw
	}
	return rest
}

// fieldName returns the name of the field that starts line, if one does.
func fieldName(line []byte) string {
	end := bytes.IndexFunc(line, func(r rune) bool { return r <= ' ' || r > '~' || r == ':' })
	if end <= 0 || !bytes.HasPrefix(bytes.TrimLeft(line[end:], " \t"), []byte(":")) {
		return ""
	}
	return string(line[:end])
}

// splitHeader splits a mail or a MIME part into header and body. Stray lines
// between fields are folds that lost their indent; after the last field they
// are a body that lacks its blank line.
func splitHeader(raw []byte) (h header, body []byte, err error) {
	h.fields = make([]field, 0, 16)
	var start, end, pos int // the last field is raw[start:end]
	for line := range bytes.Lines(raw) {
		next := pos + len(line)
		if len(bytes.TrimRight(line, "\r\n")) == 0 {
			if pos == end {
				return h, raw[next:], nil
			}
			break
		}
		name, folded := fieldName(line), line[0] == ' ' || line[0] == '\t'
		switch {
		case name != "":
			if pos > end {
				h.broken = true
				h.fields[len(h.fields)-1].raw = raw[start:pos]
			}
			start, end = pos, next
			h.fields = append(h.fields, field{name, line})
		case pos == 0:
			return h, raw, nil
		case folded && pos == end:
			end = next
			h.fields[len(h.fields)-1].raw = raw[start:end]
		case next > MaxHeader || bytes.HasPrefix(line, []byte("--")):
			h.broken = true
			return h, raw[end:], nil
		}
		if end > MaxHeader {
			return h, nil, errHeaderTooLarge
		}
		pos = next
	}
	h.broken = h.broken || pos > end
	return h, raw[end:], nil
}

// maxIDLength lets an id fit on a header line (RFC 5322, 2.1.1).
const maxIDLength = 960

// messageIDs returns the ids in a header value. Comments and phrases between
// them are skipped, and ids without brackets are taken if none has any.
func messageIDs(value string) []string {
	var ids []string
	add := func(id string) {
		if id = cleanID(id); id != "" {
			ids = append(ids, id)
		}
	}
	if _, rest, ok := strings.Cut(value, "<"); ok {
		for piece := range strings.SplitSeq(rest, "<") {
			id, _, _ := strings.Cut(piece, ">")
			add(id)
		}
		return ids
	}
	words := strings.Fields(strings.ReplaceAll(value, ",", " "))
	for _, word := range words {
		if len(words) == 1 || strings.Contains(word, "@") {
			add(word)
		}
	}
	return ids
}

func cleanID(id string) string {
	if len(id) > maxIDLength {
		return ""
	}
	return strings.Map(func(r rune) rune {
		if r == '<' || r == '>' || r == unicode.ReplacementChar || unicode.IsSpace(r) || unicode.IsControl(r) {
			return -1
		}
		return r
	}, id)
}

// mediaType reads Content-Type or Content-Disposition. Real mail leaves names
// with spaces unquoted, repeats parameters and encodes them in any charset,
// all of which mime.ParseMediaType refuses; so it is given a tidied value.
func mediaType(value string) (kind string, params map[string]string) {
	pieces := splitOutside(clip(value, maxHeaderText), ";")
	kind, _, _ = strings.Cut(strings.ToLower(strings.TrimSpace(uncomment(pieces[0]))), " ")
	if len(pieces) == 1 {
		return kind, nil
	}
	tidy := []byte("x")
	charsets := map[string]string{} // by parameter; RFC 2231 names one in the first section
	seen := map[string]bool{}
	for _, piece := range pieces[1:] {
		key, v, ok := strings.Cut(piece, "=")
		key, v = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(v)
		if !ok || key == "" || seen[key] || strings.Trim(key, "abcdefghijklmnopqrstuvwxyz0123456789*-_") != "" {
			continue
		}
		seen[key] = true
		v = unquote(v)
		if base, section, _ := strings.Cut(key, "*"); key != base && (section == "" || section == "0*") {
			if parts := strings.SplitN(v, "'", 3); len(parts) == 3 {
				charsets[base], v = parts[0], parts[2]
			}
			v = "utf-8''" + v
		}
		tidy = append(tidy, ";"+key+"="+quote(v)...)
	}
	_, params, _ = mime.ParseMediaType(string(tidy))
	for key, label := range charsets {
		if v, ok := params[key]; ok {
			params[key] = decodeCharset([]byte(v), label)
		}
	}
	return kind, params
}

// scan calls visit for each byte of a structured header value, and says
// whether the byte belongs to a quoted string or a comment (RFC 5322, 3.2).
// It reports whether all of those were closed.
func scan(s string, visit func(i int, quoted, comment bool)) (balanced bool) {
	depth, quoted, escaped := 0, false, false
	for i := range len(s) {
		wasQuoted, wasComment := quoted, depth > 0
		switch c := s[i]; {
		case escaped:
			escaped = false
		case c == '\\':
			escaped = quoted || depth > 0
		case c == '"' && depth == 0:
			quoted = !quoted
		case c == '(' && !quoted:
			depth++
		case c == ')' && depth > 0:
			depth--
		}
		visit(i, quoted || wasQuoted, depth > 0 || wasComment)
	}
	return depth == 0 && !quoted
}

// splitOutside splits s at any of the separators outside quotes and comments.
func splitOutside(s, separators string) []string {
	var pieces []string
	start := 0
	scan(s, func(i int, quoted, comment bool) {
		if !quoted && !comment && strings.IndexByte(separators, s[i]) >= 0 {
			pieces = append(pieces, s[start:i])
			start = i + 1
		}
	})
	return append(pieces, s[start:])
}

// uncomment blanks the comments in s.
func uncomment(s string) string {
	if !strings.Contains(s, "(") {
		return s
	}
	b := []byte(s)
	scan(s, func(i int, _, comment bool) {
		if comment {
			b[i] = ' '
		}
	})
	return string(b)
}

func quote(s string) string {
	return `"` + strings.ReplaceAll(strings.ReplaceAll(s, `\`, `\\`), `"`, `\"`) + `"`
}

// unquote leaves other backslashes be, since Windows paths come unescaped.
func unquote(s string) string {
	s, ok := strings.CutPrefix(s, `"`)
	if !ok {
		return s
	}
	if end := strings.LastIndexByte(s, '"'); end >= 0 {
		s = s[:end]
	}
	return strings.ReplaceAll(strings.ReplaceAll(s, `\"`, `"`), `\\`, `\`)
}
