package email

import (
	"cmp"
	"encoding/binary"
	"strconv"
	"strings"
)

// TNEF is the format of Outlook's winmail.dat, in [MS-OXTNEF]: a list of
// attributes, of which two hold lists of MAPI properties.
const (
	tnefSignature = "\x78\x9f\x3e\x22"

	attBody           = 0x800c
	attAttachData     = 0x800f
	attAttachTitle    = 0x8010
	attAttachRendData = 0x9002 // opens each attachment
	attMsgProps       = 0x9003
	attAttachment     = 0x9005
	attOemCodepage    = 0x9007

	propBody             = 0x1000
	propRTF              = 0x1009
	propHTML             = 0x1013
	propDisplayName      = 0x3001
	propAttachData       = 0x3701
	propLongFilename     = 0x3707
	propMIMEType         = 0x370e
	propInternetCodepage = 0x3fde

	typeObject  = 0x000d
	typeString  = 0x001e
	typeUnicode = 0x001f
	typeBinary  = 0x0102
	typeList    = 0x1000
)

// A property is the first value of a MAPI property, or an attribute that stands for one.
type property struct {
	kind uint16
	data []byte
}

type tnefMessage struct {
	charset string
	props   map[uint16]property
	files   []map[uint16]property
	damaged bool
}

// readTNEF reads attributes until they end or one is cut short. It ignores
// their checksums, since a file with a wrong byte is better than none.
func readTNEF(data []byte) tnefMessage {
	m := tnefMessage{props: map[uint16]property{}}
	r := tnefReader{rest: data}
	r.take(len(tnefSignature) + 2)
	// Some gateways add a line end.
	for len(r.rest) > len("\r\n") && len(m.files) <= MaxParts {
		r.take(1) // the level, which follows from the id
		id := uint16(r.number(4))
		value := r.take(r.number(4))
		if r.take(2); r.short {
			break
		}
		if id == attAttachRendData || len(m.files) == 0 && (id == attAttachTitle || id == attAttachData || id == attAttachment) {
			m.files = append(m.files, map[uint16]property{})
		}
		switch id {
		case attOemCodepage:
			m.charset = codepage(value)
		case attBody:
			m.props[propBody] = property{typeString, value}
		case attMsgProps:
			m.damaged = !readProperties(value, m.props) || m.damaged
		case attAttachTitle:
			m.files[len(m.files)-1][attAttachTitle] = property{typeString, value}
		case attAttachData:
			m.files[len(m.files)-1][propAttachData] = property{typeBinary, value}
		case attAttachment:
			m.damaged = !readProperties(value, m.files[len(m.files)-1]) || m.damaged
		}
	}
	m.damaged = m.damaged || r.short
	return m
}

// fixedSizes gives the bytes that a value of each type takes, with its padding.
var fixedSizes = map[uint16]int{0x01: 4, 0x02: 4, 0x03: 4, 0x04: 4, 0x05: 8, 0x06: 8, 0x07: 8, 0x0a: 4, 0x0b: 4, 0x14: 8, 0x40: 8, 0x48: 16}

// readProperties adds those that we use from a list, and reports whether all of it could be read.
func readProperties(list []byte, props map[uint16]property) bool {
	r := tnefReader{rest: list}
	for count := r.number(4); count > 0 && !r.short; count-- {
		kind, id := uint16(r.number(2)), uint16(r.number(2))
		if id >= 0x8000 { // named, by a GUID and then a number or a string
			r.take(16)
			if byString, n := r.number(4) != 0, r.number(4); byString {
				r.padded(n)
			}
		}
		base := kind &^ typeList
		size, fixed := fixedSizes[base]
		if !fixed && base != typeObject && base != typeString && base != typeUnicode && base != typeBinary {
			return false
		}
		values := 1
		if !fixed || kind != base {
			values = r.number(4)
		}
		for i := 0; i < values && !r.short; i++ {
			if !fixed {
				size = r.number(4)
			}
			switch data := r.padded(size); id {
			case propBody, propRTF, propHTML, propDisplayName, propAttachData, propLongFilename, propMIMEType, propInternetCodepage:
				if i == 0 && len(data) > 0 {
					props[id] = property{base, data}
				}
			}
		}
	}
	return !r.short
}

// body picks the message's body from the forms that it may have.
func (m tnefMessage) body(used *limitUse) (kind, text string, err error) {
	if text := m.text(m.props[propBody]); strings.TrimSpace(text) != "" {
		return "text/plain", text, nil
	}
	if html := m.props[propHTML]; html.data != nil {
		m.charset = cmp.Or(codepage(m.props[propInternetCodepage].data), htmlCharset(html.data), m.charset)
		return "text/html", m.text(html), nil
	}
	rtf := decompressRTF(m.props[propRTF].data)
	if err := used.unpack(len(rtf)); err != nil {
		return "", "", err
	}
	return "text/plain", rtfText(rtf), nil
}

func (m tnefMessage) text(p property) string {
	label := m.charset
	if p.kind == typeUnicode {
		label = "utf-16le"
	}
	return strings.TrimRight(decodeCharset(p.data, label), "\x00")
}

// codepage names the charset of a Windows code page, given as 32 bits.
func codepage(value []byte) string {
	if len(value) < 4 {
		return ""
	}
	return charsetOfCodepage(int(binary.LittleEndian.Uint32(value)))
}

var codepages = map[int]string{
	1200: "utf-16le", 10000: "macintosh", 20866: "koi8-r", 21866: "koi8-u", 50220: "iso-2022-jp", 51932: "euc-jp", 51949: "euc-kr", 54936: "gb18030", 65001: "utf-8",
}

func charsetOfCodepage(n int) string {
	if 28591 <= n && n <= 28605 {
		return "iso-8859-" + strconv.Itoa(n-28590)
	}
	return cmp.Or(codepages[n], "cp"+strconv.Itoa(n))
}

// tnefReader reads little-endian fields. Past the end it gives zeros, and sets short.
type tnefReader struct {
	rest  []byte
	short bool
}

func (r *tnefReader) take(n int) []byte {
	if n > len(r.rest) {
		r.rest, r.short = nil, true
		return nil
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *tnefReader) padded(n int) []byte {
	taken := r.take(n)
	r.take(min(-n&3, len(r.rest)))
	return taken
}

func (r *tnefReader) number(size int) (n int) {
	for i, b := range r.take(size) {
		n |= int(b) << (8 * i)
	}
	return n
}
