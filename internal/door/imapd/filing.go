package imapd

import (
	"cmp"
	"io"
	"slices"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"

	"agenticmail/internal/email"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/large"
)

func (s *session) AppendLimit() uint32 { return email.MaxSize }

// Append keeps a mail in a folder. It is not posted: it has no thread and no delivery.
func (s *session) Append(name string, literal imap.LiteralReader, options *imap.AppendOptions) (*imap.AppendData, error) {
	flags, err := storedFlags(options.Flags)
	if err != nil {
		return nil, err
	}
	spool := large.Spool{Dir: s.spoolDir}
	defer spool.Close()
	if _, err := io.CopyN(&spool, literal, literal.Size()); err != nil {
		return nil, unavailable(err)
	}
	done, err := large.Wait(s.ctx, spool.Size())
	if err != nil {
		return nil, unavailable(err)
	}
	defer done()
	raw, err := spool.Bytes()
	if err != nil {
		return nil, unavailable(err)
	}
	if len(raw) == 0 {
		return nil, no(imap.ResponseCodeCannot, "the mail is empty")
	}
	raw = email.WithCRLF(raw)
	if _, err := email.Outline(raw); err != nil {
		return nil, no(imap.ResponseCodeLimit, "%v", err)
	}
	id := email.ParseHeader(raw).MessageID
	defer s.store.Stage(s.ctx, raw)()
	var data imap.AppendData
	return &data, s.write(func(tx *store.Tx) error {
		f, err := s.folder(tx, name, imap.ResponseCodeTryCreate)
		if err != nil {
			return err
		}
		m := store.Mail{MessageID: id} // so that it is purged with the mail of which it is a copy
		tx.AddMail(&m, raw, "")
		uid := tx.AddCopy(f, store.Copy{Mail: m.ID, Flags: flags, ReceivedAt: cmp.Or(options.Time, tx.Now())})
		data = imap.AppendData{UID: imap.UID(uid), UIDValidity: validity(f)}
		return nil
	})
}

func (s *session) Copy(set imap.NumSet, into string) (*imap.CopyData, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.transfer(s.view.folder, pick(s.view.uids, set), into, false)
}

// Move leaves it to the Poll that follows to report what has gone, as Expunge does.
func (s *session) Move(w *imapserver.MoveWriter, set imap.NumSet, into string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.view.writable(); err != nil {
		return err
	}
	data, err := s.transfer(s.view.folder, pick(s.view.uids, set), into, true)
	if err != nil || data == nil {
		return err
	}
	return w.WriteCopyData(data)
}

// transfer copies or moves mail. If there was none, it gives no data.
func (s *session) transfer(from store.Folder, picked selection, into string, move bool) (*imap.CopyData, error) {
	var data imap.CopyData
	for batch := range picked.batches() {
		err := s.write(func(tx *store.Tx) error {
			to, err := s.folder(tx, into, imap.ResponseCodeTryCreate)
			if err != nil {
				return err
			}
			data.UIDValidity = validity(to)
			copies := load(tx, from, batch)
			for _, c := range copies {
				data.SourceUIDs.AddNum(imap.UID(c.UID))
				data.DestUIDs.AddNum(imap.UID(tx.AddCopy(to, c)))
			}
			if move {
				tx.RemoveCopies(from, copies)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	if len(data.SourceUIDs) == 0 {
		return nil, nil
	}
	return &data, nil
}

func (s *session) Expunge(_ *imapserver.ExpungeWriter, only *imap.UIDSet) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := s.view
	if err := v.writable(); err != nil {
		return err
	}
	var marked selection
	if only != nil {
		marked = pick(v.uids, *only)
	} else if err := s.read(func(tx *store.Tx) error {
		marked = slices.Collect(slices.Chunk(tx.UIDsDeleted(v.folder.ID), 1))
		return nil
	}); err != nil {
		return err
	}
	return s.remove(v.folder, marked, func(c store.Copy) bool { return hasFlag(c.Flags, store.DeletedFlag) })
}

// remove takes those of the picked copies out of a folder that are due.
func (s *session) remove(f store.Folder, picked selection, due func(store.Copy) bool) error {
	for batch := range picked.batches() {
		err := s.write(func(tx *store.Tx) error {
			tx.RemoveCopies(f, slices.DeleteFunc(load(tx, f, batch), func(c store.Copy) bool { return !due(c) }))
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
