package imapd

import (
	"errors"
	"slices"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"

	"agenticmail/internal/store"
)

// view is the selected folder as the client knows it.
type view struct {
	// folder is as it was when the client last caught up.
	folder   store.Folder
	readOnly bool
	// deleted is set once the client has deleted the folder itself.
	deleted bool
	// uids ascend; a mail's sequence number is its place here.
	uids []int64
	// gone have left the folder, but the client could not yet be told.
	gone []int64
	// flags are those that the client has heard of.
	flags []string
	// toldInReply is set if new mail was last announced in the reply to a command.
	// Thunderbird overlooks that after a STORE, so the next IDLE says it again.
	toldInReply bool
}

// number is a mail's sequence number, or 0 if the client does not know it.
func (v *view) number(uid int64) uint32 {
	if i, ok := slices.BinarySearch(v.uids, uid); ok {
		return uint32(i + 1)
	}
	return 0
}

func (v *view) writable() error {
	if v.readOnly {
		return no(imap.ResponseCodeCannot, "the folder was opened read-only")
	}
	return nil
}

func (s *session) Select(name string, options *imap.SelectOptions) (*imap.SelectData, error) {
	v := &view{readOnly: options.ReadOnly}
	var firstUnseen int64
	err := s.read(func(tx *store.Tx) (err error) {
		if v.folder, err = s.folder(tx, name, imap.ResponseCodeNonExistent); err != nil {
			return err
		}
		v.uids, v.flags = tx.UIDsFrom(v.folder.ID, 0), union(systemFlags, tx.FolderFlags(v.folder.ID))
		firstUnseen = tx.FolderTally(v.folder.ID).FirstUnseen
		return nil
	})
	if err != nil {
		return nil, err
	}
	s.setView(v)
	data := &imap.SelectData{
		Flags: wireFlags(v.flags), NumMessages: uint32(len(v.uids)), FirstUnseenSeqNum: v.number(firstUnseen),
		UIDNext: imap.UID(v.folder.NextUID), UIDValidity: validity(v.folder),
	}
	if !v.readOnly {
		data.PermanentFlags = append(wireFlags(v.flags), imap.FlagWildcard)
	}
	return data, nil
}

func (s *session) Unselect() error {
	s.setView(nil)
	return nil
}

func (s *session) setView(v *view) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.view = v
}

// Poll ends most commands. One that has done its work succeeds even if the
// store then fails, and the next catches up.
func (s *session) Poll(w *imapserver.UpdateWriter, allowExpunge bool) error {
	if err := s.catchUp(w, allowExpunge, false); !errors.Is(err, errUnavailable) {
		return err
	}
	return nil
}

func (s *session) Idle(w *imapserver.UpdateWriter, stop <-chan struct{}) error {
	changed, cancel := s.store.Subscribe(store.MailOf(s.client.Account), store.Accounts)
	defer cancel()
	for {
		var retry <-chan time.Time
		if err := s.catchUp(w, true, true); errors.Is(err, errUnavailable) {
			retry = time.After(5 * time.Second)
		} else if err != nil {
			return err
		}
		select {
		case <-changed:
		case <-retry:
		case <-stop:
			return nil
		}
	}
}

// catchUp tells the client what has happened to its folder.
func (s *session) catchUp(w *imapserver.UpdateWriter, allowExpunge, idling bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := s.view
	if v == nil || v.deleted {
		return s.read(func(*store.Tx) error { return nil }) // the password may have changed
	}
	var (
		now              store.Folder
		removed, arrived []int64
		flagged          []store.Copy
	)
	err := s.read(func(tx *store.Tx) error {
		now, _ = tx.Folder(v.folder.ID)
		if now.Changes > v.folder.Changes {
			removed, flagged = tx.UIDsRemoved(now.ID, v.folder.Changes), tx.CopiesChanged(now.ID, v.folder.Changes)
		}
		if now.NextUID > v.folder.NextUID {
			arrived = tx.UIDsFrom(now.ID, v.folder.NextUID)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if now.ID == 0 {
		return s.hangUp(errors.New("the folder was deleted"))
	}
	v.folder, v.gone = now, append(v.gone, removed...)
	if allowExpunge {
		if err := v.tellGone(w); err != nil {
			return err
		}
	}
	if err := v.tellFlags(w, flagged); err != nil || len(arrived) == 0 && (!idling || !v.toldInReply) {
		return err
	}
	v.uids, v.toldInReply = append(v.uids, arrived...), !idling
	return w.WriteNumMessages(uint32(len(v.uids)))
}

// tellGone starts from the last mail, so that no number shifts before it is sent.
func (v *view) tellGone(w *imapserver.UpdateWriter) error {
	if len(v.gone) == 0 {
		return nil
	}
	slices.Sort(v.gone)
	for _, uid := range slices.Backward(v.gone) {
		if n := v.number(uid); n != 0 {
			if err := w.WriteExpunge(n); err != nil {
				return err
			}
		}
	}
	v.uids = slices.DeleteFunc(v.uids, func(uid int64) bool {
		_, gone := slices.BinarySearch(v.gone, uid)
		return gone
	})
	v.gone = nil
	return nil
}

func (v *view) tellFlags(w *imapserver.UpdateWriter, copies []store.Copy) error {
	var carried []string
	for _, c := range copies {
		carried = append(carried, c.Flags...)
	}
	if len(carried) > 0 {
		if all := union(v.flags, carried); len(all) > len(v.flags) {
			v.flags = all
			if err := w.WriteMailboxFlags(wireFlags(all)); err != nil {
				return err
			}
		}
	}
	for _, c := range copies {
		if n := v.number(c.UID); n != 0 {
			if err := w.WriteMessageFlags(n, imap.UID(c.UID), wireFlags(c.Flags)); err != nil {
				return err
			}
		}
	}
	return nil
}
