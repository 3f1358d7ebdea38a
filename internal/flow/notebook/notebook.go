// Package notebook holds the rules for what an agent keeps across threads.
//
// An agent has a notebook for each owner, who is whoever began the work. It is
// changed one entry at a time, and only by someone who has seen that entry as
// it stands, so writers who work at once lose nothing of each other's.
package notebook

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"agenticmail/internal/store"
	"agenticmail/internal/text/term"
)

// The limits of one notebook. Each new session pays for its bytes, which count the titles too.
const (
	MaxBytes   = 8 << 10
	MaxEntries = 50
	maxTitle   = 60
)

// KeptBy reports whether an account keeps notebooks. A job and a team's member are gone too soon.
func KeptBy(a store.Account) bool { return a.Kind == store.Agent && !a.Temporary }

// Size is what entries count against MaxBytes.
func Size(entries []store.NotebookEntry) (size int) {
	for _, e := range entries {
		size += len(e.Title) + len(e.Text)
	}
	return size
}

// Find gives the entry with a title, whatever its letter case and spacing. It is zero if there is none.
func Find(entries []store.NotebookEntry, title string) store.NotebookEntry {
	title = cleanTitle(title)
	if i := slices.IndexFunc(entries, func(e store.NotebookEntry) bool { return e.Title == title }); i >= 0 {
		return entries[i]
	}
	return store.NotebookEntry{}
}

func cleanTitle(title string) string { return strings.ToLower(term.Line(title, 0)) }

// CleanText gives a text as an entry holds it. Saving one that is then empty removes the entry.
func CleanText(text string) string {
	return strings.TrimSpace(strings.TrimPrefix(term.Clean(text), "\ufeff"))
}

// ErrChanged refuses a change to an entry that its writer has not seen as it stands.
var ErrChanged = errors.New("the entry has changed")

// Save puts an entry in place of the one with its title, or removes that if its
// Text is empty. seen is the id of the entry that the writer knows under the
// title, and 0 if they know none. It gives the entry as it then stands.
func Save(tx *store.Tx, e store.NotebookEntry, seen int64) (store.NotebookEntry, error) {
	e.Title, e.Text = cleanTitle(e.Title), CleanText(e.Text)
	entries := tx.Entries(e.Notebook)
	old := Find(entries, e.Title)
	others := slices.DeleteFunc(entries, func(other store.NotebookEntry) bool { return other.ID == old.ID })
	switch size := Size(others) + len(e.Title) + len(e.Text); {
	case e.Title == "" || utf8.RuneCountInString(e.Title) > maxTitle:
		return old, fmt.Errorf("an entry needs a title of 1 to %d characters", maxTitle)
	case !tx.HasOwner(e.Owner):
		return old, fmt.Errorf("%s has been removed, and has no notebook", e.Owner)
	case old.Text == e.Text:
		return old, nil
	case old.ID != seen:
		return old, ErrChanged
	case e.Text == "":
		tx.DeleteEntry(old.ID)
		return store.NotebookEntry{}, nil
	case size > MaxBytes:
		return old, fmt.Errorf("nothing was saved: the notebook would have %d bytes, and the limit is %d: shorten this entry, or remove another", size, MaxBytes)
	case len(others) >= MaxEntries:
		return old, fmt.Errorf("nothing was saved: the notebook has %d entries, which is the limit: join some, or remove one", MaxEntries)
	}
	tx.DeleteEntry(old.ID)
	tx.AddEntry(&e)
	return e, nil
}
