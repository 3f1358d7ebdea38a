package imapd

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/emersion/go-imap/v2"

	"agenticmail/internal/store"
)

const (
	separator     = "/"
	maxFolders    = 1000
	maxNameLength = 255 // bytes, with the names of its parents
)

// standard are the folders that every account has, with their special use (RFC 6154).
var standard = map[string]imap.MailboxAttr{
	store.InboxFolder: "",
	store.SentFolder:  imap.MailboxAttrSent,
	"Drafts":          imap.MailboxAttrDrafts,
	"Trash":           imap.MailboxAttrTrash,
	"Archive":         imap.MailboxAttrArchive,
}

// addStandardFolders makes the standard folders that the account lacks.
func (s *session) addStandardFolders() error {
	missing := func(tx *store.Tx) (names []string) {
		for name := range standard {
			if _, ok := tx.FolderNamed(s.client.Account, name); !ok {
				names = append(names, name)
			}
		}
		return names
	}
	if names, err := store.Get(s.ctx, s.store, missing); len(names) == 0 {
		return err
	}
	return s.store.Apply(s.ctx, func(tx *store.Tx) {
		for _, name := range missing(tx) {
			tx.AddFolder(s.client.Account, name)
		}
	})
}

// canonical spells INBOX one way, and drops the separator by which a client
// says that a folder is to hold others.
func canonical(name string) string {
	name = strings.TrimSuffix(name, separator)
	if top, _, _ := strings.Cut(name, separator); strings.EqualFold(top, store.InboxFolder) {
		return store.InboxFolder + name[len(top):]
	}
	return name
}

func checkName(name string) error {
	switch {
	case len(name) > maxNameLength:
		return no(imap.ResponseCodeLimit, "the name is past the limit of %d bytes: choose a shorter one", maxNameLength)
	case slices.Contains(strings.Split(name, separator), ""):
		return no(imap.ResponseCodeCannot, "a folder needs a name, and so does each of its parents")
	case !utf8.ValidString(name) || strings.ContainsAny(name, "*%") || strings.ContainsFunc(name, unicode.IsControl):
		return no(imap.ResponseCodeCannot, "a folder's name cannot hold *, %% or control characters")
	}
	return nil
}

// parents lists the folders that hold one, outermost first.
func parents(name string) (names []string) {
	for i := range len(name) {
		if strings.HasPrefix(name[i:], separator) {
			names = append(names, name[:i])
		}
	}
	return names
}

func inside(name, parent string) bool { return strings.HasPrefix(name, parent+separator) }

// validity is a folder's UIDVALIDITY. Ids are never used twice, so it differs for
// a folder that is made again; the time makes it differ in a new store too.
func validity(f store.Folder) uint32 { return uint32(f.CreatedAt.Unix() + f.ID) }

// folder finds one of the account's folders, or fails with a code.
func (s *session) folder(tx *store.Tx, name string, missing imap.ResponseCode) (store.Folder, error) {
	f, ok := tx.FolderNamed(s.client.Account, canonical(name))
	if !ok {
		return f, no(missing, "there is no folder %+q", name)
	}
	return f, nil
}

// prepareName checks that a name is good and free, and makes its parents.
func (s *session) prepareName(tx *store.Tx, name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	if _, taken := tx.FolderNamed(s.client.Account, name); taken {
		return no(imap.ResponseCodeAlreadyExists, "there is a folder %+q already", name)
	}
	for _, parent := range parents(name) {
		if _, ok := tx.FolderNamed(s.client.Account, parent); !ok {
			tx.AddFolder(s.client.Account, parent)
		}
	}
	return nil
}

func (s *session) checkCount(tx *store.Tx) error {
	if len(tx.Folders(s.client.Account)) > maxFolders {
		return no(imap.ResponseCodeLimit, "the account is at the limit of %d folders: delete some", maxFolders)
	}
	return nil
}

func (s *session) Create(name string, _ *imap.CreateOptions) error {
	name = canonical(name)
	return s.write(func(tx *store.Tx) error {
		if err := s.prepareName(tx, name); err != nil {
			return err
		}
		tx.AddFolder(s.client.Account, name)
		return s.checkCount(tx)
	})
}

// own finds a folder that the user made.
func (s *session) own(tx *store.Tx, name string) (store.Folder, error) {
	if _, ok := standard[canonical(name)]; ok {
		return store.Folder{}, no(imap.ResponseCodeCannot, "every account has the folder %s, so it cannot be deleted or renamed", canonical(name))
	}
	return s.folder(tx, name, imap.ResponseCodeNonExistent)
}

func (s *session) Delete(name string) error {
	var f store.Folder
	var uids []int64
	look := func(tx *store.Tx) (err error) {
		if f, err = s.own(tx, name); err != nil {
			return err
		}
		if slices.ContainsFunc(tx.Folders(f.Account), func(other store.Folder) bool { return inside(other.Name, f.Name) }) {
			return no(imap.ResponseCodeHasChildren, "%+q holds other folders: delete those first", name)
		}
		uids = tx.UIDsFrom(f.ID, 0)
		return nil
	}
	if err := s.read(look); err != nil {
		return err
	}
	if err := s.remove(f, everything(uids), func(store.Copy) bool { return true }); err != nil {
		return err
	}
	err := s.write(func(tx *store.Tx) error {
		if err := look(tx); err != nil {
			return err
		}
		tx.RemoveCopies(f, load(tx, f, everything(uids))) // whatever came meanwhile
		tx.DeleteFolder(f)
		return nil
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && s.view != nil && s.view.folder.ID == f.ID {
		s.view.deleted = true
	}
	return err
}

func (s *session) Rename(name, newName string, _ *imap.RenameOptions) error {
	newName = canonical(newName)
	if canonical(name) == store.InboxFolder {
		return s.emptyInbox(newName)
	}
	return s.write(func(tx *store.Tx) error {
		renamed, err := s.own(tx, name)
		if err != nil {
			return err
		}
		if inside(newName, renamed.Name) {
			return no(imap.ResponseCodeCannot, "a folder cannot be moved into itself")
		}
		if err := s.prepareName(tx, newName); err != nil {
			return err
		}
		for _, f := range tx.Folders(s.client.Account) {
			if f.ID != renamed.ID && !inside(f.Name, renamed.Name) {
				continue
			}
			f.Name = newName + f.Name[len(renamed.Name):]
			if err := checkName(f.Name); err != nil {
				return err
			}
			tx.SaveFolder(f)
		}
		return s.checkCount(tx)
	})
}

// emptyInbox is what renaming INBOX means (RFC 3501, 6.3.5): its mail moves to a new folder.
func (s *session) emptyInbox(into string) error {
	if err := s.Create(into, nil); err != nil {
		return err
	}
	var inbox store.Folder
	var uids []int64
	err := s.read(func(tx *store.Tx) error {
		inbox, _ = tx.FolderNamed(s.client.Account, store.InboxFolder)
		uids = tx.UIDsFrom(inbox.ID, 0)
		return nil
	})
	if err == nil {
		_, err = s.transfer(inbox, everything(uids), into, true)
	}
	return err
}

func (s *session) Subscribe(name string) error   { return s.subscribe(name, true) }
func (s *session) Unsubscribe(name string) error { return s.subscribe(name, false) }

func (s *session) subscribe(name string, on bool) error {
	return s.write(func(tx *store.Tx) error {
		f, err := s.folder(tx, name, imap.ResponseCodeNonExistent)
		switch {
		case err == nil:
			f.Subscribed = on
			tx.SaveFolder(f)
		case on: // clients unsubscribe from a folder after they delete it
			return err
		}
		return nil
	})
}
