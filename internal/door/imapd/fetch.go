package imapd

import (
	"cmp"
	"errors"
	"io"
	"reflect"
	"slices"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"

	"agenticmail/internal/store"
	"agenticmail/internal/sys/large"
)

func (s *session) Fetch(w *imapserver.FetchWriter, set imap.NumSet, options *imap.FetchOptions) error {
	if len(options.BinarySection)+len(options.BinarySectionSize) > 0 {
		return no(imap.ResponseCodeCannot, "this server has no BINARY extension")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	v := s.view
	reads := !v.readOnly && slices.ContainsFunc(options.BodySection, func(item *imap.FetchItemBodySection) bool { return !item.Peek })
	for batch := range pick(v.uids, set).batches() {
		copies, err := s.copies(batch)
		if err != nil {
			return err
		}
		wanted := *options
		if reads && slices.ContainsFunc(copies, func(c store.Copy) bool { return !hasFlag(c.Flags, store.SeenFlag) }) {
			wanted.Flags = true
			if copies, err = s.setFlags(batch, imap.StoreFlagsAdd, []string{store.SeenFlag}); err != nil {
				return err
			}
		}
		for _, c := range copies {
			if err := s.send(w, c, &wanted); err != nil {
				return err
			}
		}
	}
	return nil
}

// copies reads a batch of the selected folder.
func (s *session) copies(batch selection) (copies []store.Copy, err error) {
	err = s.read(func(tx *store.Tx) error {
		copies = load(tx, s.view.folder, batch)
		return nil
	})
	return copies, err
}

// open waits for a copy's turn and reads its mail, which has no bytes if it was
// expunged meanwhile. Call done before writing to the client, even after an error.
func (s *session) open(c store.Copy) (m *message, done func(), err error) {
	var raw []byte
	if done, err = large.Wait(s.ctx, c.Size); err != nil {
		return newMessage(nil), done, unavailable(err)
	}
	err = s.read(func(tx *store.Tx) error {
		raw = tx.Raw(c.Mail)
		return nil
	})
	return newMessage(raw), done, err
}

// section is one section of a mail on its way to the client.
type section struct {
	mail  int64
	item  imap.FetchItemBodySection
	spool large.Spool
}

// fetch is one mail that is being sent.
type fetch struct {
	*session
	copy store.Copy
	// small keeps a small mail between uses. A large one is read again for each.
	small *message
}

func (f *fetch) use(fn func(*message) error) error {
	if f.small != nil {
		return fn(f.small)
	}
	m, done, err := f.open(f.copy)
	defer done()
	if err != nil {
		return err
	}
	if len(m.raw) == 0 {
		return errExpunged
	}
	if len(m.raw) <= large.Small {
		f.small = m
	}
	return fn(m)
}

var errExpunged = errors.New("the mail was expunged meanwhile")

// spool puts a whole section into f.section, unless it is there.
func (f *fetch) spool(item imap.FetchItemBodySection) error {
	if item.Partial = nil; f.section.mail == f.copy.Mail && reflect.DeepEqual(f.section.item, item) {
		return nil
	}
	f.section.mail = 0
	f.section.spool.Close()
	return f.use(func(m *message) error {
		if _, err := f.section.spool.Write(m.section(&item)); err != nil {
			return unavailable(err)
		}
		f.section.mail, f.section.item = f.copy.Mail, item
		return nil
	})
}

// send writes one mail's response.
func (s *session) send(w *imapserver.FetchWriter, c store.Copy, options *imap.FetchOptions) (err error) {
	f := &fetch{session: s, copy: c}
	var head *imap.Envelope
	var parts imap.BodyStructure
	if options.Envelope || options.BodyStructure != nil {
		err = f.use(func(m *message) error {
			if head = envelope(m.head()); options.BodyStructure != nil {
				parts = structure(m.root())
			}
			return nil
		})
	}
	if err == nil && len(options.BodySection) > 0 {
		err = f.spool(*options.BodySection[0])
	}
	if errors.Is(err, errExpunged) {
		return nil
	} else if err != nil {
		return err
	}
	response := w.CreateMessage(s.view.number(c.UID))
	defer func() { err = cmp.Or(err, response.Close()) }()
	if options.UID {
		response.WriteUID(imap.UID(c.UID))
	}
	if options.Flags {
		response.WriteFlags(wireFlags(c.Flags))
	}
	if options.InternalDate {
		response.WriteInternalDate(c.ReceivedAt.UTC())
	}
	if options.RFC822Size {
		response.WriteRFC822Size(c.Size)
	}
	if options.Envelope {
		response.WriteEnvelope(head)
	}
	if options.BodyStructure != nil {
		response.WriteBodyStructure(parts)
	}
	for _, item := range options.BodySection {
		if err := f.spool(*item); err != nil && !errors.Is(err, errExpunged) {
			return err
		}
		data := s.section.spool.Reader()
		if part := item.Partial; part != nil {
			start := min(part.Offset, data.Size())
			data = io.NewSectionReader(data, start, min(part.Size, data.Size()-start))
		}
		literal := response.WriteBodySection(item, data.Size())
		if _, err := io.Copy(literal, data); err != nil {
			return err
		}
		if err := literal.Close(); err != nil {
			return err
		}
	}
	return nil
}
