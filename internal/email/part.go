package email

import (
	"bytes"
	"cmp"
	"iter"
	"strings"
)

// A part is a node of a mail's MIME tree.
type part struct {
	header header
	kind   string // the media type, in lower case
	params map[string]string
	body   []byte // still in its transfer encoding
	// children are the parts of a multipart, the root of an attached or a signed
	// mail, or the body and the files in TNEF.
	children []*part
	// tnef is set once the part has been opened as that, and damaged if some of it was lost.
	tnef, damaged bool
	encrypted     bool
}

func (p *part) name() string {
	_, params := mediaType(p.header.get("Content-Disposition"))
	return decodeWords(cmp.Or(params["filename"], p.params["name"]), "")
}

func (p *part) isMail() bool { return p.kind == "message/rfc822" || p.kind == "message/global" }

func (p *part) decoded() []byte {
	return decodeTransfer(p.body, p.header.get("Content-Transfer-Encoding"))
}

// readPart builds the tree under one header and body.
func readPart(h header, body []byte, defaultKind string, depth int, used *limitUse) (*part, error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	p := &part{header: h, body: body}
	if p.kind, p.params = mediaType(h.get("Content-Type")); !strings.Contains(p.kind, "/") {
		p.kind = defaultKind
	}
	var inner iter.Seq[[]byte]
	switch {
	case strings.HasPrefix(p.kind, "multipart/"):
		boundary := findBoundary(body, p.params["boundary"])
		if boundary == "" {
			p.kind = "text/plain"
			return p, nil
		}
		inner = splitParts(body, boundary)
	case p.isMail():
		if encoding := strings.ToLower(h.get("Content-Transfer-Encoding")); encoding == "base64" || encoding == "quoted-printable" {
			// Each such level is a copy, and RFC 2046 allows none.
			if depth > 2 {
				p.kind = "application/octet-stream"
				return p, nil
			}
			body = p.decoded()
		}
		inner = func(yield func([]byte) bool) { yield(unwrap(body)) }
	case !used.asSent && p.isSMIME():
		return p, p.openSMIME(depth, used)
	case !used.asSent && p.isTNEF():
		return p, p.openTNEF(depth, used)
	default:
		return p, nil
	}
	if defaultKind = "text/plain"; p.kind == "multipart/digest" {
		defaultKind = "message/rfc822"
	}
	for raw := range inner {
		h, body, err := splitHeader(raw)
		if err != nil {
			return nil, err
		}
		if err := p.addChild(h, body, defaultKind, depth, used); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// addChild reads one more child of a part that is at depth.
func (p *part) addChild(h header, body []byte, defaultKind string, depth int, used *limitUse) error {
	if used.parts++; used.parts > MaxParts {
		return errTooManyParts
	}
	child, err := readPart(h, body, defaultKind, depth+1, used)
	p.children = append(p.children, child)
	return err
}

// findBoundary returns the declared boundary if the body opens a part with it,
// or else the one that the body evidently uses, or nothing.
func findBoundary(body []byte, declared string) string {
	var evident, previous []byte
	for line := range bytes.Lines(body) {
		if evident == nil && len(previous) > 0 && bytes.HasPrefix(line, []byte("Content-")) {
			evident = previous
		}
		previous = nil
		if rest, ok := bytes.CutPrefix(line, []byte("--")); ok {
			if previous = bytes.TrimSpace(rest); string(previous) == declared && declared != "" {
				return declared
			}
		}
	}
	return string(evident)
}

// splitParts yields the parts of a multipart body. Unlike mime/multipart, it
// keeps a last part that was cut short, and copies nothing.
func splitParts(body []byte, boundary string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		delimiter := []byte("--" + boundary)
		start, pos := -1, 0
		for line := range bytes.Lines(body) {
			end := pos
			pos += len(line)
			rest, ok := bytes.CutPrefix(line, delimiter)
			if !ok {
				continue
			}
			rest = bytes.TrimSpace(rest)
			closing := string(rest) == "--"
			if len(rest) > 0 && !closing {
				continue
			}
			if start >= 0 {
				raw := bytes.TrimSuffix(bytes.TrimSuffix(body[start:end], []byte("\n")), []byte("\r"))
				if !yield(raw) || closing {
					return
				}
			}
			start = pos
		}
		if start >= 0 && start < len(body) {
			yield(body[start:])
		}
	}
}

// content gathers what a MIME tree holds besides its own text.
type content struct {
	attachments []Attachment
	forwards    []string // the text of each attached mail
	nested      bool     // reading an attached mail
	used        *limitUse
}

// A passage is one text part of a body.
type passage struct {
	text       string
	isHTML     bool
	isMarkdown bool // its mailer says so
	spare      bool // an alternative to the passages that are read
	mayRepeat  bool // often, but not always, another form of the passages before it
}

// read returns the text and the HTML of the mail under root.
func (c *content) read(root *part) (text, html string) {
	return c.render(c.passages(root, true))
}

func (c *content) render(passages []passage) (text, html string) {
	var texts, htmls []string
	for _, p := range passages {
		if p.isHTML {
			htmls = append(htmls, p.text)
			p.text = c.takePictures(p.text)
		} else {
			c.takeMarkdownPictures(p.text)
		}
		if p.spare {
			continue
		}
		if p.isHTML {
			p.text = htmlText(p.text)
		}
		if !p.mayRepeat || !repeats(p.text, texts) {
			texts = append(texts, trimEnd(p.text))
		}
	}
	return joinText(texts...), strings.Join(htmls, "\n")
}

// passages returns the text parts under p, and gathers the rest. A leading part
// is the first of its mail: that one is the body even if it has a file name.
func (c *content) passages(p *part, leading bool) []passage {
	disposition, _ := mediaType(p.header.get("Content-Disposition"))
	name := p.name()
	isText := p.kind == "text/plain" || p.kind == "text/html" || p.kind == "text/markdown" || p.kind == "text/enriched" ||
		p.kind == "message/delivery-status"
	switch {
	case p.isMail():
		c.forward(p, name)
	case p.kind == "multipart/alternative":
		return c.alternatives(p, leading)
	case p.tnef:
		return c.readOpenedTNEF(p)
	case len(p.children) > 0, strings.HasPrefix(p.kind, "multipart/"):
		var all []passage
		for i, child := range p.children {
			all = append(all, c.passages(child, leading && i == 0)...)
		}
		return all
	case isText && (name == "" && (leading || disposition != "attachment") || leading && disposition != "attachment"):
		return []passage{readPassage(p)}
	default:
		c.attach(name, p)
	}
	return nil
}

// alternatives reads the first plain alternative that says something, or else
// the last one in HTML. Files are taken from all of them.
func (c *content) alternatives(p *part, leading bool) []passage {
	var plain, rich []passage
	for _, child := range p.children {
		found := c.passages(child, leading)
		for _, f := range found {
			if f.isHTML {
				rich = found
			} else if plain == nil && strings.TrimSpace(f.text) != "" {
				plain = found
			}
		}
	}
	if plain == nil || rich != nil && (&rich[0] == &plain[0] || isPlaceholder(plain[0].text) || leaksMarkup(plain[0], rich)) {
		return rich
	}
	for _, r := range rich {
		r.spare = true
		plain = append(plain, r)
	}
	return plain
}

func readPassage(p *part) passage {
	data, label := p.decoded(), p.params["charset"]
	isHTML := p.kind == "text/html"
	if isHTML && label == "" {
		label = htmlCharset(data)
	}
	text := cleanText(strings.TrimPrefix(decodeCharset(data, label), "\ufeff"))
	if !isHTML && strings.EqualFold(p.params["format"], "flowed") {
		text = unflow(text, strings.EqualFold(p.params["delsp"], "yes"))
	}
	return passage{text: text, isHTML: isHTML, isMarkdown: p.kind == "text/markdown" || p.params["markup"] == "markdown"}
}

const forwardBanner = "---------- Forwarded message ----------"

// forward reads an attached mail as clients show an inline forward, and takes
// its files. The outermost is also kept whole, for the sake of its header.
func (c *content) forward(p *part, name string) {
	root := p.children[0]
	if !c.nested {
		c.attach(cmp.Or(name, "forwarded.eml"), p)
	}
	lines := []string{forwardBanner}
	for _, key := range []string{"From", "Date", "Subject", "To", "Cc"} {
		if v := decodeWords(root.header.get(key), ""); v != "" {
			lines = append(lines, key+": "+v)
		}
	}
	inner := content{nested: true, used: c.used}
	text, _ := inner.read(root)
	c.forwards = append(append(c.forwards, joinText(strings.Join(lines, "\n"), text)), inner.forwards...)
	c.attachments = append(c.attachments, inner.attachments...)
}

func (c *content) attach(name string, p *part) {
	data := p.decoded()
	if name == "" && len(bytes.TrimSpace(data)) == 0 {
		return
	}
	kind := validKind(p.kind)
	c.attachments = append(c.attachments, Attachment{safeName(name, kind), kind, data})
}
