package email

import (
	"bytes"
	"strings"
)

// Part is a mail or one of its MIME parts as it was sent, for mail clients,
// which do their own decoding. It shares the mail's memory.
type Part struct{ node *part }

// Outline finds a mail's parts as Parse does, but opens no S/MIME or TNEF. Its only error is a *LimitError.
func Outline(raw []byte) (Part, error) {
	h, body, err := splitHeader(unwrap(raw))
	if err != nil {
		return Part{}, err
	}
	root, err := readPart(h, body, "text/plain", 0, &limitUse{asSent: true})
	return Part{root}, err
}

// Flat takes a mail for a header and a plain text, and reads only the header.
func Flat(raw []byte) Part {
	h, body, _ := splitHeader(unwrap(raw)) // a header past the limit is cut there
	return Part{&part{header: h, kind: "text/plain", body: body}}
}

// Type is the media type in lower case, with its decoded parameters.
func (p Part) Type() (kind string, params map[string]string) { return p.node.kind, p.node.params }

// Disposition is Content-Disposition, as Type is Content-Type.
func (p Part) Disposition() (kind string, params map[string]string) {
	return mediaType(p.Field("Content-Disposition"))
}

// Body is still in its transfer encoding.
func (p Part) Body() []byte { return p.node.body }

// Parts lists those of a multipart.
func (p Part) Parts() []Part {
	if p.node.isMail() {
		return nil
	}
	parts := make([]Part, len(p.node.children))
	for i, child := range p.node.children {
		parts[i] = Part{child}
	}
	return parts
}

// Attached gives the mail that the part holds, if it holds one.
func (p Part) Attached() (Part, bool) {
	if !p.node.isMail() {
		return Part{}, false
	}
	return Part{p.node.children[0]}, true
}

// Header gives the wanted fields byte for byte, and the blank line after them.
func (p Part) Header(wanted func(name string) bool) []byte {
	var block []byte
	for _, f := range p.node.header.fields {
		if !wanted(f.name) {
			continue
		}
		if block = append(block, f.raw...); !bytes.HasSuffix(block, []byte("\n")) {
			block = append(block, "\r\n"...)
		}
	}
	return append(block, "\r\n"...)
}

// Field gives the first field of a name, unfolded but not decoded.
func (p Part) Field(name string) string { return p.node.header.get(name) }

// Words gives every field of a name, decoded.
func (p Part) Words(name string) []string {
	values := p.node.header.all(name)
	for i, value := range values {
		values[i] = decodeWords(value, "")
	}
	return values
}

// Addresses gives those in every field of a name.
func (p Part) Addresses(name string) []Address { return addressList(p.node.header.all(name), "") }

// IDs gives the message ids in a field.
func (p Part) IDs(name string) []string { return messageIDs(p.Field(name)) }

// HeaderText gives the whole header, decoded, one field a line.
func (p Part) HeaderText() string {
	var text strings.Builder
	for _, f := range p.node.header.fields {
		text.WriteString(f.name + ": " + decodeWords(f.value(), "") + "\n")
	}
	return text.String()
}

// BodyText gives all the text under the part, decoded: quotes, markup and
// attached texts and mails included.
func (p Part) BodyText() string {
	if strings.HasPrefix(p.node.kind, "text/") || p.node.kind == "message/delivery-status" {
		return readPassage(p.node).text
	}
	var texts []string
	for _, child := range p.node.children {
		texts = append(texts, Part{child}.HeaderText(), Part{child}.BodyText())
	}
	return strings.Join(texts, "\n")
}

// WithCRLF ends every line as IMAP must. If all do, that is raw itself.
func WithCRLF(raw []byte) []byte {
	crlf, lf := []byte("\r\n"), []byte("\n")
	if bytes.Count(raw, lf) == bytes.Count(raw, crlf) {
		return raw
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(raw, crlf, lf), lf, crlf)
}
