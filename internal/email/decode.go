package email

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"io"
	"mime"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/emersion/go-message/charset"
)

// charsetAliases maps labels to what the programs that write them mean.
var charsetAliases = map[string]string{
	"iso-8859-1": "windows-1252", "latin1": "windows-1252", "gb2312": "gb18030", "gbk": "gb18030", "cp936": "gb18030",
	"ks_c_5601-1987": "euc-kr", "cp949": "euc-kr", "cp932": "shift_jis", "cp950": "big5", "cp874": "windows-874",
	"iso-2022-jp-2": "iso-2022-jp", "utf8": "utf-8", "us-ascii": "", "ascii": "", "iso-2022-kr": "", "iso-2022-cn": "",
}

// decodeCharset turns b into UTF-8. Labels are often wrong, and text in another
// charset is hardly ever valid UTF-8 by chance, so valid UTF-8 beats its label.
func decodeCharset(b []byte, label string) string {
	label, _, _ = strings.Cut(strings.ToLower(strings.Trim(label, `"' `)), " ")
	if alias, ok := charsetAliases[label]; ok {
		label = alias
	}
	switch {
	case bytes.Contains(b, []byte("\x1b$B")):
		label = "iso-2022-jp"
	case strings.HasPrefix(label, "utf-16"), strings.HasPrefix(label, "iso-2022"), strings.HasPrefix(label, "hz"):
	case utf8.Valid(b):
		return string(b)
	case label == "utf-8" || label == "":
		// Damaged UTF-8 still has whole characters in it; Western 8-bit text has none.
		label = "windows-1252"
		if bytes.ContainsFunc(b, func(r rune) bool { return r >= utf8.RuneSelf && r != utf8.RuneError }) {
			return strings.ToValidUTF8(string(b), "\ufffd")
		}
	}
	r, err := charset.Reader(label, bytes.NewReader(b))
	if err != nil {
		return decodeCharset(b, "")
	}
	text, _ := io.ReadAll(r) // decoders replace what they cannot read
	return strings.ToValidUTF8(string(text), "\ufffd")
}

// cleanText gives text the form that Mail promises, with LF line ends.
func cleanText(s string) string {
	s = strings.ReplaceAll(strings.ToValidUTF8(s, "\ufffd"), "\x00", "")
	return strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n")
}

func trimEnd(s string) string { return strings.TrimRightFunc(s, unicode.IsSpace) }

// maxHeaderText bounds the part of a subject, name or MIME field that is read,
// so that whatever we accept also fits into the header of an answer.
const maxHeaderText = 8 << 10

// decodeWords makes one line of text of a header value, be it in encoded words
// (RFC 2047) or in raw bytes of the charset label.
func decodeWords(value, label string) string {
	text := decodeCharset([]byte(clip(value, maxHeaderText)), label)
	decoder := mime.WordDecoder{CharsetReader: func(label string, r io.Reader) (io.Reader, error) {
		b, err := io.ReadAll(r)
		label, _, _ = strings.Cut(label, "*") // RFC 2231 adds a language
		return strings.NewReader(decodeCharset(b, label)), err
	}}
	if decoded, err := decoder.DecodeHeader(text); err == nil {
		text = decodeCharset([]byte(decoded), "")
	}
	return oneLine(text)
}

// oneLine turns line breaks and other control characters into spaces.
func oneLine(s string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == '\u2028' || r == '\u2029' {
			return ' '
		}
		return r
	}, s))
}

// clip shortens s to at most n bytes, between two characters.
func clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for i := 1; i < utf8.UTFMax && n > 0 && !utf8.RuneStart(s[n]); i++ {
		n--
	}
	return s[:n]
}

const shortened = "\n\n(agenticmail: the text goes on in the mail itself)"

// Shorten gives the first n bytes of a longer text, with a note. The result shares no memory with a text that it cuts.
func Shorten(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return clip(text, n) + shortened
}

// decodeTransfer undoes a Content-Transfer-Encoding, into new memory. The
// standard decoders stop at the first fault and would lose the rest of the mail.
func decodeTransfer(body []byte, encoding string) []byte {
	switch strings.ToLower(strings.Trim(uncomment(encoding), `"; `)) {
	case "base64":
		return decodeBase64(body)
	case "quoted-printable":
		return decodeQuotedPrintable(body)
	}
	return bytes.Clone(body)
}

func decodeBase64(body []byte) []byte {
	out := make([]byte, 0, base64.RawStdEncoding.DecodedLen(len(body)))
	var digits []byte
	flush := func() {
		out, _ = base64.RawStdEncoding.AppendDecode(out, digits) // only a lone last digit can fail
		digits = digits[:0]
	}
	strays := 0
	for _, c := range body {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '+', c == '/':
			if digits = append(digits, c); len(digits) == 4096 {
				flush()
			}
		case c == '=':
			flush()
		case c != '\r' && c != '\n':
			strays++
		}
	}
	if strays > len(body)/8 && bytes.ContainsAny(body, ".,?!") {
		return bytes.Clone(body) // a gateway decoded it and left the label
	}
	flush()
	return out
}

func decodeQuotedPrintable(body []byte) []byte {
	out := make([]byte, 0, len(body))
	for line := range bytes.Lines(body) {
		text, soft := bytes.CutSuffix(bytes.TrimRight(line, " \t\r\n"), []byte("="))
		for i := 0; i < len(text); i++ {
			if text[i] == '=' && i+2 < len(text) {
				if decoded, err := hex.AppendDecode(out, text[i+1:i+3]); err == nil {
					out, i = decoded, i+2
					continue
				}
			}
			out = append(out, text[i])
		}
		if !soft {
			out = append(out, line[len(bytes.TrimRight(line, "\r\n")):]...)
		}
	}
	return out
}

// unflow joins the lines that format=flowed wrapped (RFC 3676).
func unflow(text string, deleteSpace bool) string {
	var b strings.Builder
	open := -1 // the quote depth of a paragraph that goes on
	for line := range strings.SplitSeq(text, "\n") {
		rest := strings.TrimLeft(line, ">")
		depth := len(line) - len(rest)
		rest = strings.TrimPrefix(rest, " ")
		if open >= 0 && (depth != open || rest == "-- " || rest == "") {
			b.WriteByte('\n')
			open = -1
		}
		if open < 0 && depth > 0 {
			b.WriteString(line[:depth] + " ")
		}
		if strings.HasSuffix(rest, " ") && rest != "-- " {
			if open = depth; deleteSpace {
				rest = rest[:len(rest)-1]
			}
			b.WriteString(rest)
			continue
		}
		open = -1
		b.WriteString(rest)
		b.WriteByte('\n')
	}
	return b.String()
}
