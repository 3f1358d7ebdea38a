package email

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"mime"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/emersion/go-message"
	"github.com/emersion/go-message/mail"
)

// NewMessageID returns an id, without angle brackets, that nobody can guess.
func NewMessageID(domain string) string {
	return strings.ToLower(rand.Text()) + "@" + cmp.Or(cleanID(domain), "localhost")
}

// Content is a draft's text, HTML and files as MIME parts. Making it is the slow
// half of composing, and needs no header, so it can be done ahead.
type Content struct {
	// Text is what a reader of the plain part gets.
	Text string
	// HTML and Attachments are the draft's.
	HTML        string
	Attachments []Attachment
	mime        []byte
}

// Size is how many bytes the content adds to a header.
func (c *Content) Size() int { return len(c.mime) }

// Bytes are the end of any mail that is composed with c.
func (c *Content) Bytes() []byte { return c.mime }

// Encode renders and encodes d's Text, HTML and Attachments into d.Content. It
// fails with a *LimitError if they do not fit in a mail.
func (d *Draft) Encode() error { return d.encode(true) }

// maxQuickMarkdown bounds what EncodeQuickly renders, in bytes.
const maxQuickMarkdown = 16 << 10

// EncodeQuickly is Encode for a caller whom others wait for: a long text gets no HTML.
func (d *Draft) EncodeQuickly() error { return d.encode(len(d.Text) <= maxQuickMarkdown) }

// Size is the least that d's Text, HTML and Attachments take once encoded.
func (d *Draft) Size() int {
	size := len(d.Text) + len(d.HTML)
	for _, a := range d.Attachments {
		size += base64.StdEncoding.EncodedLen(len(a.Data))
	}
	return size
}

func (d *Draft) encode(render bool) error {
	size := d.Size()
	if size > MaxSize {
		return errTooLarge
	}
	root, text := draftBody(*d, render)
	if root.count() > MaxParts {
		return errTooManyParts
	}
	var buf bytes.Buffer
	buf.Grow(size + size/16 + 2048)
	if err := root.write(func(h message.Header) (*message.Writer, error) { return message.CreateWriter(&buf, h) }); err != nil {
		return fmt.Errorf("compose mail: %w", err)
	}
	if buf.Len() > MaxSize {
		return errTooLarge
	}
	d.Content = &Content{Text: cmp.Or(d.Text, text), HTML: d.HTML, Attachments: d.Attachments, mime: buf.Bytes()}
	return nil
}

// Compose writes d as a mail with CRLF line ends. It supplies a missing
// MessageID, Date or Content, and ends References with InReplyTo. It fails for
// an invalid address, and with a *LimitError for a mail that Parse would refuse.
func Compose(d Draft) ([]byte, error) {
	if len(d.To)+len(d.Cc) > MaxRecipients {
		return nil, errTooManyRecipients
	}
	h, err := draftHeader(d)
	if err == nil && d.Content == nil {
		err = d.Encode()
	}
	if err != nil {
		return nil, err
	}
	var lines [][]byte
	for f := h.Fields(); f.Next(); {
		line, err := f.Raw()
		if err != nil {
			return nil, fmt.Errorf("compose mail: %w", err)
		}
		lines = append(lines, respell(line))
	}
	slices.Reverse(lines) // go-message lists the last added first
	raw := slices.Concat(append(lines, d.Content.mime)...)
	if len(raw) > MaxSize {
		return nil, errTooLarge
	}
	_, _, err = splitHeader(raw)
	return raw, err
}

// respell gives a field its documented name, where go-message has lowered letters.
func respell(line []byte) []byte {
	for _, name := range []string{"Message-ID", wakeField, hopsField, kindField} {
		if strings.EqualFold(fieldName(line), name) {
			copy(line, name)
		}
	}
	return line
}

func draftHeader(d Draft) (mail.Header, error) {
	var h mail.Header
	for _, list := range []struct {
		name  string
		addrs []Address
	}{{"From", []Address{d.From}}, {"Reply-To", d.ReplyTo}, {"To", d.To}, {"Cc", d.Cc}} {
		for _, a := range list.addrs {
			if !validAddr(a.Addr) {
				return h, fmt.Errorf("%s has %q, which is not an address: write it as name@example.com", list.name, clip(a.Addr, 100))
			}
		}
		setAddresses(&h, list.name, list.addrs)
	}
	h.Set("Subject", encodeText(clip(oneLine(d.Subject), maxSubject)))
	if d.Date.IsZero() {
		d.Date = time.Now()
	}
	h.SetDate(d.Date)
	_, domain := splitAddr(d.From.Addr)
	h.SetMessageID(cmp.Or(cleanID(d.MessageID), NewMessageID(domain)))
	parent := cleanID(d.InReplyTo)
	if parent != "" {
		h.SetMsgIDList("In-Reply-To", []string{parent})
	}
	h.SetMsgIDList("References", referenceChain(d.References, parent))
	if d.AutoSubmitted != "" {
		h.Set("Auto-Submitted", oneLine(d.AutoSubmitted))
		h.Set("X-Auto-Response-Suppress", "OOF, AutoReply") // what Exchange heeds
	}
	if d.Marks.Wake != nil {
		h.Set(wakeField, oneLine(strings.Join(d.Marks.Wake, ", ")))
	}
	if d.Marks.Hops > 0 {
		h.Set(hopsField, strconv.Itoa(d.Marks.Hops))
	}
	if d.Marks.Kind != "" {
		h.Set(kindField, oneLine(d.Marks.Kind))
	}
	return h, nil
}

// These keep the answer to any accepted mail under MaxHeader. The chain holds
// several hundred ordinary ids, and is under the 32 KB that Gmail takes in a field.
const (
	maxSubject    = 2000
	maxName       = 200
	maxReferences = 30000
)

// referenceChain returns the ids for References. A chain that is too long
// loses its oldest ids but for the first, as RFC 5537, 3.4.4 has it.
func referenceChain(references []string, parent string) []string {
	var chain []string
	size := 0
	for _, id := range references {
		if id = cleanID(id); id != "" {
			chain = append(chain, id)
			size += len(id) + len(" <>")
		}
	}
	if parent != "" && !slices.Contains(chain, parent) {
		chain = append(chain, parent)
	}
	for size > maxReferences {
		size -= len(chain[1]) + len(" <>")
		chain[1] = chain[0]
		chain = chain[1:]
	}
	return chain
}

func encodeAddress(a Address) string {
	name := clip(oneLine(a.Name), maxName)
	if name == "" {
		return a.Addr
	}
	if encoded := encodeText(name); encoded != name {
		return encoded + " <" + a.Addr + ">"
	}
	return quote(name) + " <" + a.Addr + ">"
}

// encodeText makes encoded words of s where it needs them. mime.WordEncoder
// passes all ASCII, even what a reader would decode or a writer cannot fold.
func encodeText(s string) string {
	if mime.BEncoding.Encode("utf-8", s) == s && !strings.Contains(s, "=?") && len(s) < 900 {
		return s
	}
	var words []string
	for s != "" {
		chunk := clip(s, 39)
		words = append(words, "=?utf-8?b?"+base64.StdEncoding.EncodeToString([]byte(chunk))+"?=")
		s = s[len(chunk):]
	}
	return strings.Join(words, " ")
}

// A draftPart is a node of the MIME tree to write.
type draftPart struct {
	header   message.Header
	data     []byte
	children []draftPart
}

func draftBody(d Draft, render bool) (root draftPart, text string) {
	text, html := cleanText(d.Text), ""
	switch {
	case d.OwnHTML:
		html = d.HTML
	case d.HTML != "":
		if html = SanitizeHTML(d.HTML); strings.TrimSpace(text) == "" {
			text = htmlText(html)
		}
	case render && isRenderable(text):
		html = RenderMarkdown(text)
	}
	body := textPart("text/plain", text)
	if html != "" {
		body = multipart("multipart/alternative", body, textPart("text/html", html))
	}
	if len(d.Attachments) == 0 {
		return body, text
	}
	parts := []draftPart{body}
	for _, a := range d.Attachments {
		parts = append(parts, filePart(a))
	}
	return multipart("multipart/mixed", parts...), text
}

func multipart(kind string, children ...draftPart) draftPart {
	p := draftPart{children: children}
	p.header.SetContentType(kind, map[string]string{"boundary": "=_" + rand.Text()})
	return p
}

func textPart(kind, text string) draftPart {
	p := draftPart{data: []byte(trimEnd(text) + "\n")}
	p.header.Set("Content-Transfer-Encoding", "quoted-printable")
	if kind += "; charset=utf-8"; strings.HasPrefix(kind, "text/plain") && strings.ContainsAny(text, "<&") {
		kind += "; markup=markdown" // its tags were typed, and are not a mailer's fault
	}
	p.header.Set("Content-Type", kind)
	return p
}

func filePart(a Attachment) draftPart {
	kind := validKind(a.ContentType)
	if strings.HasPrefix(kind, "multipart/") || strings.HasPrefix(kind, "message/") {
		kind = "application/octet-stream" // those may not be in base64 (RFC 2045, 6.4)
	}
	name := safeName(a.Name, kind)
	params := map[string]string{"name": name}
	if strings.HasPrefix(kind, "text/") && utf8.Valid(a.Data) {
		params["charset"] = "utf-8"
	}
	p := draftPart{data: a.Data}
	p.header.Set("Content-Transfer-Encoding", "base64")
	p.header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	p.header.SetContentType(kind, params)
	return p
}

// count returns the number of parts below p.
func (p draftPart) count() int {
	n := len(p.children)
	for _, child := range p.children {
		n += child.count()
	}
	return n
}

func (p draftPart) write(create func(message.Header) (*message.Writer, error)) error {
	w, err := create(p.header)
	if err != nil {
		return err
	}
	for _, child := range p.children {
		if err := child.write(w.CreatePart); err != nil {
			return err
		}
	}
	_, err = w.Write(p.data)
	return errors.Join(err, w.Close())
}
