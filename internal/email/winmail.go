package email

import (
	"bytes"
	"cmp"
	"mime"
	"slices"
	"strings"
)

func (p *part) isTNEF() bool {
	return p.kind == "application/ms-tnef" || p.kind == "application/vnd.ms-tnef" ||
		p.kind == "application/octet-stream" && strings.EqualFold(p.name(), "winmail.dat")
}

// openTNEF makes the body and the files in a part its children. A stream that
// is damaged gives what it can, and stays a file as well.
func (p *part) openTNEF(depth int, used *limitUse) error {
	data := p.decoded()
	if !bytes.HasPrefix(data, []byte(tnefSignature)) {
		return nil
	}
	if err := used.unpack(len(data)); err != nil {
		return err
	}
	m := readTNEF(data)
	if len(m.files) > MaxParts {
		return errTooManyParts
	}
	p.tnef, p.damaged = true, m.damaged
	kind, body, err := m.body(used)
	if err == nil && strings.TrimSpace(body) != "" {
		err = p.addChild(header{}, []byte(body), kind, depth, used)
	}
	for _, file := range m.files {
		content := file[propAttachData]
		if err != nil || content.data == nil {
			continue
		}
		name := cmp.Or(m.text(file[propLongFilename]), m.text(file[attAttachTitle]), m.text(file[propDisplayName]))
		kind := validKind(cmp.Or(m.text(file[propMIMEType]), kindByName(name)))
		if content.kind == typeObject { // it begins with the id of its interface
			if content.data = content.data[min(16, len(content.data)):]; bytes.HasPrefix(content.data, []byte(tnefSignature)) {
				kind = "application/ms-tnef" // an attached mail
			}
		}
		disposition := mime.FormatMediaType("attachment", map[string]string{"filename": safeName(name, kind)})
		h, _, _ := splitHeader([]byte("Content-Disposition: " + disposition + "\n\n")) // a safe name is short
		err = p.addChild(h, content.data, kind, depth, used)
	}
	return err
}

// readOpenedTNEF takes the files of a part that openTNEF has read, and gives
// its body. That of an attached mail is read as a forward.
func (c *content) readOpenedTNEF(p *part) (body []passage) {
	for _, child := range p.children {
		at := len(c.forwards)
		found := c.passages(child, false)
		if child.tnef {
			text, _ := c.render(found)
			c.forwards = slices.Insert(c.forwards, at, joinText(forwardBanner+"\nSubject: "+child.name(), text))
			continue
		}
		for _, f := range found {
			f.mayRepeat = true // Outlook sends a plain copy beside the TNEF
			body = append(body, f)
		}
	}
	if p.damaged {
		c.attach(cmp.Or(p.name(), "winmail.dat"), p)
	}
	return body
}

// repeats reports whether a text says what a mail's first texts have said, give or
// take the words that converting between formats adds, as for links and bullets.
func repeats(text string, before []string) bool {
	const compared = 32 << 10
	known := map[string]bool{}
	for _, other := range before[:min(len(before), 2)] {
		for _, word := range Words(clip(other, 2*compared)) {
			known[word] = true
		}
	}
	words := Words(clip(text, compared))
	count := len(words)
	return len(known) > 0 && len(slices.DeleteFunc(words, func(word string) bool { return known[word] })) <= count/5
}
