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
	Offset     int    `json:"offset,omitempty"`
}

// open shows the mail that find picks, and records that the caller has seen it.
func (s *Server) open(ctx context.Context, c Caller, p part, find func(*store.Tx) (store.Item, error)) (string, error) {
	var (
		item  store.Item
		whole string
		raw   []byte
	)
	if err := s.office.Store.Read(ctx, func(tx *store.Tx) (err error) {
		item, err = find(tx)
		whole, raw = tx.Text(item.Mail.ID), tx.Raw(item.Mail.ID)
		return err
	}); err != nil {
		return "", err
	}
	parsed, err := email.Parse(raw)
	if err != nil {
		return "", err
	}
	if p.Attachment != "" {
		if whole, err = fileText(parsed.Attachments, p.Attachment); err != nil {
			return "", err
		}
	}
	shown := c.show(item, whole, p.Offset)
	for _, file := range parsed.Attachments {
		shown.Files = append(shown.Files, fmt.Sprintf("%q (%d bytes)", file.Name, len(file.Data)))
	}
	return text("mail", shown), s.office.Store.Write(ctx, func(tx *store.Tx) error {
		post.Take(tx, c.Sender, item.ID)
		return nil
	})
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
	Text string
	// Next is the offset at which the text goes on, if it was cut.
	Next int
	// Elsewhere is set if the mail lies in the bridge's inbox and not the caller's.
	Elsewhere bool
	Files     []string
}

func (c Caller) show(item store.Item, whole string, offset int) shownMail {
	m := shownMail{Item: item, Elsewhere: item.Account != c.Account}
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
