package email

import (
	"net/mail"
	"slices"
	"strconv"
	"strings"
)

const (
	wakeField = "X-AgenticMail-Wake"
	hopsField = "X-AgenticMail-Hops"
	kindField = "X-AgenticMail-Kind"
	idField   = "X-AgenticMail-Id"
)

// Parse reads a mail, however malformed, as well as it can be read. Its only
// error is a *LimitError. The result shares no memory with raw.
func Parse(raw []byte) (*Mail, error) {
	if len(raw) > MaxSize {
		return nil, errTooLarge
	}
	h, body, err := splitHeader(unwrap(raw))
	if err != nil {
		return nil, err
	}
	m := readHeader(h)
	if len(m.To)+len(m.Cc)+len(m.Bcc) > MaxRecipients {
		return nil, errTooManyRecipients
	}
	// The whole structure is checked against the limits before any text is read.
	c := content{used: new(limitUse)}
	root, err := readPart(h, body, "text/plain", 0, c.used)
	if err != nil {
		return nil, err
	}
	m.FullText, m.HTML = c.read(root)
	m.Encrypted = isEncrypted(root, m.FullText)
	m.Text = newText(m)
	if forwards := joinText(c.forwards...); forwards != "" {
		m.Text, m.FullText = joinText(m.Text, forwards), joinText(m.FullText, forwards)
	}
	m.Attachments = distinctNames(c.attachments)
	m.Automated, m.Bounce = automated(h, m, root)
	m.Digest = digest(m)
	return m, nil
}

// ParseHeader reads a mail's header alone, and as much of it as is within the
// limit. It says whom a mail is for before its body is fetched, or when Parse refuses it.
func ParseHeader(raw []byte) *Mail {
	h, _, _ := splitHeader(unwrap(raw[:min(len(raw), MaxHeader)]))
	m := readHeader(h)
	m.Automated, m.Bounce = automated(h, m, &part{})
	return m
}

func readHeader(h header) *Mail {
	// Raw 8-bit text in a header is most likely in the charset of the body.
	_, params := mediaType(h.get("Content-Type"))
	label := params["charset"]
	if strings.HasPrefix(strings.ToLower(label), "utf-16") {
		label = ""
	}
	m := &Mail{
		MessageID:  first(messageIDs(h.get("Message-ID"))),
		InReplyTo:  first(messageIDs(h.get("In-Reply-To"))),
		References: messageIDs(strings.Join(h.all("References"), " ")),
		SentAs:     first(messageIDs(h.get(idField))),
		ReplyTo:    addressList(h.all("Reply-To"), label),
		To:         addressList(h.all("To"), label),
		Cc:         addressList(h.all("Cc"), label),
		Bcc:        addressList(h.all("Bcc"), label),
		Subject:    decodeWords(h.get("Subject"), label),
		Marks:      readMarks(h),
	}
	from := h.all("From")
	authors := addressList(from, label)
	m.From, m.Authors = first(authors), len(authors)
	if len(from) > 1 {
		m.Authors = max(m.Authors, len(from)) // an empty From counts as another author
	}
	for _, name := range []string{"Delivered-To", "X-Original-To", "X-Delivered-To", "Envelope-To", "X-Envelope-To"} {
		for _, a := range addressList(h.all(name), label) {
			if len(m.DeliveredTo) < MaxRecipients && !slices.Contains(m.DeliveredTo, a.Addr) {
				m.DeliveredTo = append(m.DeliveredTo, a.Addr)
			}
		}
	}
	m.Date, _ = mail.ParseDate(h.get("Date")) // zero if unreadable: dates order nothing
	return m
}

func readMarks(h header) Marks {
	var marks Marks
	if lists := h.all(wakeField); lists != nil {
		marks.Wake = ParseWake(decodeCharset([]byte(strings.Join(lists, ",")), ""))
	}
	// A count too large to hold comes back as the largest, which is past any budget.
	hops, _ := strconv.ParseUint(h.get(hopsField), 10, 30)
	marks.Hops = int(hops)
	if kind := strings.ToLower(h.get(kindField)); kind == KindAnswer || kind == KindNote {
		marks.Kind = kind
	}
	return marks
}

func first[T any](list []T) (v T) {
	if len(list) > 0 {
		v = list[0]
	}
	return v
}

// joinText separates texts by a blank line, and leaves out empty ones.
func joinText(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(s string) bool { return s == "" }), "\n\n")
}
