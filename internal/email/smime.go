package email

import (
	"bytes"
	"strings"
)

// The content types of CMS (RFC 5652 and 5083), as they are encoded.
const (
	cmsSigned        = "\x2a\x86\x48\x86\xf7\x0d\x01\x07\x02"
	cmsEnveloped     = "\x2a\x86\x48\x86\xf7\x0d\x01\x07\x03"
	cmsAuthEnveloped = "\x2a\x86\x48\x86\xf7\x0d\x01\x09\x10\x01\x17"
)

// isSMIME knows a part by the types and names in RFC 8551, 3.10.
func (p *part) isSMIME() bool {
	return p.kind == "application/pkcs7-mime" || p.kind == "application/x-pkcs7-mime" ||
		p.kind == "application/octet-stream" && strings.HasSuffix(strings.ToLower(p.name()), ".p7m")
}

// openSMIME makes what a part signs its child. The signature is not checked:
// it proves nothing here, so the content counts as much as any other mail's.
func (p *part) openSMIME(depth int, used *limitUse) error {
	// A file such as invoice.pdf.p7m is a document that was signed, and not the mail.
	name := strings.ToLower(p.name())
	isBody := depth == 0 || name == "" || name == "smime.p7m"
	kind, content := readCMS(p.decoded())
	if kind != cmsSigned {
		p.encrypted = isBody && (kind == cmsEnveloped || kind == cmsAuthEnveloped || strings.Contains(strings.ToLower(p.params["smime-type"]), "enveloped"))
		return nil
	}
	if len(content) == 0 || !isBody && fieldName(content) == "" {
		return nil
	}
	h, body, err := splitHeader(content)
	if _, isMIME := h.lookup("Content-Type"); !isMIME {
		if !isBody || bytes.IndexByte(content, 0) >= 0 || bytes.HasPrefix(content, []byte("%PDF")) {
			return nil
		}
		if !bytes.HasPrefix(content, []byte("Content-")) && !bytes.HasPrefix(content, []byte("MIME-")) {
			h, body, err = header{}, content, nil // bare text, as OpenSSL signs it
		}
	}
	if err != nil {
		return err
	}
	if err := used.unpack(len(content)); err != nil {
		return err
	}
	return p.addChild(h, body, "text/plain", depth, used)
}

// The tags of BER (X.690) on the way to the content.
const (
	berInteger     = 0x02
	berOctets      = 0x04
	berOID         = 0x06
	berSequence    = 0x30
	berSet         = 0x31
	berExplicit    = 0xa0
	berConstructed = 0x20
)

// readCMS gives the type of a CMS message and, if it is signed data, the content.
//
// smallstep/pkcs7 would first convert all of the BER to DER, by a recursion that
// has no bound, so that a stranger's mail could overflow the stack.
func readCMS(data []byte) (kind string, content []byte) {
	b := ber(data)
	if !b.enter(berSequence) {
		return "", nil
	}
	oid := b.take(berOID)
	if string(oid) != cmsSigned || !b.enter(berExplicit) || !b.enter(berSequence) {
		return string(oid), nil
	}
	b.take(berInteger) // the version
	b.take(berSet)     // the digest algorithms
	b.enter(berSequence)
	b.take(berOID)
	if b.enter(berExplicit) {
		content = b.take(berOctets)
	}
	return cmsSigned, content
}

// ber is the part of an encoding that has not been read.
type ber []byte

// indefinite is the length of a value that ends with two zero bytes.
const indefinite = -1

// head reads a tag and its length, which it cuts to what is left.
func (b *ber) head() (tag byte, length int, ok bool) {
	if len(*b) < 2 {
		return 0, 0, false
	}
	tag, length, rest := (*b)[0], int((*b)[1]), (*b)[2:]
	if length == 0x80 {
		*b = rest
		return tag, indefinite, tag&berConstructed != 0
	}
	if digits := length - 0x80; digits > 0 {
		if digits > len(rest) {
			return 0, 0, false
		}
		length = 0
		for _, digit := range rest[:digits] {
			length = min(length, len(rest))<<8 | int(digit)
		}
		rest = rest[digits:]
	}
	*b = rest
	return tag, min(length, len(rest)), true
}

// enter steps into a constructed value.
func (b *ber) enter(want byte) bool {
	tag, _, ok := b.head()
	return ok && tag == want
}

// take reads a value, and joins all the primitive values in it: a sender that
// streams writes its content in pieces. The result reuses the memory of b.
func (b *ber) take(want byte) []byte {
	if len(*b) == 0 || (*b)[0]|berConstructed != want|berConstructed {
		return nil
	}
	joined := (*b)[:0]
	// A definite value ends when stop bytes are left, and an indefinite one when open is 0.
	for open, stop := 0, len(*b); ; {
		tag, length, ok := b.head()
		switch {
		case !ok:
			return joined
		case length == indefinite:
			open++
		case tag == 0:
			open--
		case tag&berConstructed != 0:
			stop = min(stop, len(*b)-length)
		default:
			joined, *b = append(joined, (*b)[:length]...), (*b)[length:]
		}
		if open <= 0 && len(*b) <= stop {
			return joined
		}
	}
}
