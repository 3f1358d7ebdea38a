package tools

import (
	"context"
	"fmt"
	"slices"
	"unicode/utf8"

	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

// maxText is how many bytes of a mail one result holds. The hosts cut a much
// longer result, or move it to a file.
const maxText = 24 << 10

// part picks what to show of a mail: its text or a file's, from an offset on.
type part struct {
	Attachment string `json:"attachment,omitempty" jsonschema:"a text file to read instead"`
	Quoted     bool   `json:"quoted,omitempty" jsonschema:"include quoted history"`
	Offset     int    `json:"offset,omitempty"`
}

// loadedMail is a mail with its body.
type loadedMail struct {
	store.Item
	// text is without the quoted history that its recipient has sent or read.
	text   string
	parsed *email.Mail
}

// load parses the mail that find picks outside any transaction, since that can
// take a while. It counts as in memory until the call has been answered.
func (s *Server) load(ctx context.Context, find func(*store.Tx) (store.Item, error)) (m loadedMail, err error) {
	var earlier []store.Mail
	err = s.store.Read(ctx, func(tx *store.Tx) error {
		m.Item, err = find(tx)
		earlier = tx.ReadBefore(m.Account, m.Mail, post.MaxRecalled)
		return err
	})
	reader := s.office.NewReader(s.store)
	if err == nil {
		err = reader.Recall(ctx, earlier...)
	}
	if err != nil {
		return m, err
	}
	parsed, done, err := reader.Load(ctx, m.Mail)
	defer done()
	if err == nil {
		m.parsed, m.text = parsed, reader.Unseen(parsed)
	}
	return m, err
}

// open shows the mail that find picks, and records that the caller has seen it.
func (s *Server) open(ctx context.Context, c caller, p part, find func(*store.Tx) (store.Item, error)) (string, error) {
	m, err := s.load(ctx, find)
	if err != nil {
		return "", err
	}
	switch {
	case p.Attachment != "":
		if m.text, err = fileText(m.parsed.Attachments, p.Attachment); err != nil {
			return "", err
		}
	case p.Quoted:
		m.text = m.parsed.FullText
	}
	shown := c.show(m.Item, m.text, p.Offset)
	shown.Quotes = p.Attachment == "" && m.text != m.parsed.FullText
	for _, file := range m.parsed.Attachments {
		shown.Files = append(shown.Files, fmt.Sprintf("%q (%d bytes)", file.Name, len(file.Data)))
	}
	return text("mail", shown), s.store.Apply(ctx, func(tx *store.Tx) { c.Take(tx, m.ID) })
}

func fileText(files []email.Attachment, name string) (string, error) {
	i := slices.IndexFunc(files, func(f email.Attachment) bool { return f.Name == name })
	switch {
	case i < 0:
		return "", fmt.Errorf("the mail has no attachment %q: read_email without that argument lists them", name)
	case !utf8.Valid(files[i].Data):
		return "", fmt.Errorf("%q is not UTF-8 text, so it cannot be shown", name)
	default:
		return string(files[i].Data), nil
	}
}

// shownMail is a mail with as much of its text as one result holds.
type shownMail struct {
	store.Item
	// Quotes is set if quoted history was left out of Text.
	Quotes bool
	Text   string
	// Next is the offset at which the text goes on, if it was cut.
	Next int
	// Elsewhere is set if the mail lies in the bridge's inbox and not the caller's.
	Elsewhere bool
	// Queued is set if the mail is yet to get a turn of its own.
	Queued bool
	Files  []string
}

func (c caller) show(item store.Item, whole string, offset int) shownMail {
	m := shownMail{Item: item, Elsewhere: item.Account != c.Account}
	m.Queued = item.Wake == store.Pending && item.Request != 0 && !item.Answer
	boundary := func(i int) int {
		for i = min(max(i, 0), len(whole)); 0 < i && i < len(whole) && !utf8.RuneStart(whole[i]); {
			i--
		}
		return i
	}
	start := boundary(offset)
	end := boundary(start + maxText)
	if m.Text = whole[start:end]; end < len(whole) {
		m.Next = end
	}
	return m
}
