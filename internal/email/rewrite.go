package email

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/emersion/go-message/mail"
	"github.com/emersion/go-message/textproto"
)

// WithoutBcc returns raw less its Bcc fields, and otherwise byte for byte. If
// it has none, or is past MaxHeader, that is raw itself.
func WithoutBcc(raw []byte) []byte {
	isBcc := func(f field) bool { return f.is("Bcc") || f.is("Resent-Bcc") }
	rest := unwrap(raw)
	h, _, err := splitHeader(rest)
	if err != nil || !slices.ContainsFunc(h.fields, isBcc) {
		return raw
	}
	out := make([]byte, 0, len(rest))
	for _, f := range h.fields {
		if rest = rest[len(f.raw):]; !isBcc(f) {
			out = append(out, f.raw...)
		}
	}
	return append(out, rest...)
}

// Rewrite returns raw with its header as edit leaves it. The body is untouched,
// and other fields keep their order and their folds.
func Rewrite(raw []byte, edit func(h *mail.Header)) ([]byte, error) {
	old, body, err := splitHeader(unwrap(raw))
	if err != nil {
		return nil, err
	}
	var h mail.Header
	for _, f := range slices.Backward(old.fields) { // go-message writes the last added first
		var folded []byte
		for line := range bytes.Lines(f.raw) {
			if folded != nil && line[0] != ' ' && line[0] != '\t' {
				folded = append(folded, ' ')
			}
			folded = append(append(folded, bytes.TrimRight(line, "\r\n")...), "\r\n"...)
		}
		h.AddRaw(folded)
	}
	edit(&h)
	var buf bytes.Buffer
	if err := textproto.WriteHeader(&buf, h.Header.Header); err != nil {
		return nil, fmt.Errorf("rewrite mail header: %w", err)
	}
	return append(buf.Bytes(), body...), nil
}
