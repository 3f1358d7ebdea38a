// Package notebooks shows and edits what agents keep across threads. A person
// has only their own notebooks here, and an admin everyone's.
package notebooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/flow/notebook"
	"agenticmail/internal/store"
)

// Ref picks a notebook.
type Ref struct {
	// Name is the agent's.
	Name string `json:"name"`
	// For is a person, an outside address, token:NAME or trigger:NAME. It is the caller if left out.
	For string `json:"for,omitempty"`
}

// Summary is a notebook as a list shows it.
type Summary struct {
	Ref
	Entries int       `json:"entries"`
	SavedAt time.Time `json:"savedAt"`
}

// Notebook is all that an agent keeps for one owner.
type Notebook struct {
	Ref
	Entries []Entry `json:"entries"`
	// Bytes may reach Limit.
	Bytes int `json:"bytes"`
	Limit int `json:"limit"`
}

// Entry is one note.
type Entry struct {
	Title string `json:"title"`
	Text  string `json:"text"`
	// Version is what a change to the entry has to name.
	Version int64 `json:"version"`
	// Author is the person or the agent who saved it, and Thread where the agent did.
	Author  string    `json:"author"`
	Thread  int64     `json:"thread,omitempty"`
	SavedAt time.Time `json:"savedAt"`
}

// List lists the notebooks that have entries.
func List(ctx context.Context, a *admin.Admin, _ admin.None) ([]Summary, error) {
	var owner string
	if caller := admin.CallerOf(ctx); !caller.Admin {
		owner = caller.Account
	}
	return admin.Read(ctx, a, func(tx *store.Tx) ([]Summary, error) {
		return admin.Each(tx.NotebookSummaries(owner), func(s store.NotebookSummary) Summary {
			return Summary{Ref{s.Agent, s.Owner}, s.Entries, s.SavedAt}
		}), nil
	})
}

// Get shows a notebook, which may be empty.
func Get(ctx context.Context, a *admin.Admin, in Ref) (Notebook, error) {
	return admin.Read(ctx, a, func(tx *store.Tx) (Notebook, error) {
		n, err := in.find(ctx, a, tx)
		if err != nil {
			return Notebook{}, err
		}
		return view(tx, n), nil
	})
}

func view(tx *store.Tx, n store.Notebook) Notebook {
	entries := tx.Entries(n)
	return Notebook{Ref{n.Agent, n.Owner}, admin.Each(entries, func(e store.NotebookEntry) Entry {
		return Entry{e.Title, e.Text, e.ID, e.Author, e.Thread, e.SavedAt}
	}), notebook.Size(entries), notebook.MaxBytes}
}

func (r Ref) find(ctx context.Context, a *admin.Admin, tx *store.Tx) (store.Notebook, error) {
	caller := admin.CallerOf(ctx)
	agent, err := a.Office.Account(tx, r.Name)
	n := store.Notebook{Agent: agent.Name, Owner: cmp.Or(strings.ToLower(strings.TrimSpace(r.For)), caller.Account)}
	if name, local := a.Office.Local(n.Owner); local {
		n.Owner = name
	} else if person, ok := a.Office.PersonAt(tx, n.Owner); ok && len(tx.Entries(n)) == 0 {
		n.Owner = person.Name // unless it wrote before it was theirs
	}
	switch {
	case n.Owner != caller.Account && !caller.Admin:
		return n, admin.Forbidden("only an admin has other notebooks than their own")
	case err != nil:
		return n, err
	case !notebook.KeptBy(agent):
		return n, fmt.Errorf("%s keeps no notebook: only an agent does, and no job or team's member", agent.Name)
	case !tx.HasOwner(n.Owner) && len(tx.Entries(n)) == 0:
		return n, admin.NotFound("no notebook is kept for %q: name a person, an outside address, token:NAME or trigger:NAME", r.For)
	}
	return n, nil
}

// Change is an entry to save. To replace one, it has to name that one's Version.
type Change struct {
	Ref
	Title   string `json:"title"`
	Text    string `json:"text"`
	Version int64  `json:"version,omitempty"`
}

// Save adds or replaces an entry.
func Save(ctx context.Context, a *admin.Admin, in Change) (Notebook, error) {
	if notebook.CleanText(in.Text) == "" {
		return Notebook{}, errors.New("the text is empty: write some, or remove the entry")
	}
	return admin.Write(ctx, a, func(tx *store.Tx) (Notebook, error) {
		n, err := in.find(ctx, a, tx)
		if err != nil {
			return Notebook{}, err
		}
		return save(tx, store.NotebookEntry{Notebook: n, Title: in.Title, Text: in.Text, Author: admin.CallerOf(ctx).Account}, in.Version)
	})
}

// Removal picks an entry to remove. With a Version, it has to be at that one.
type Removal struct {
	Ref
	Title   string `json:"title"`
	Version int64  `json:"version,omitempty"`
}

// Remove removes an entry.
func Remove(ctx context.Context, a *admin.Admin, in Removal) (Notebook, error) {
	return admin.Write(ctx, a, func(tx *store.Tx) (Notebook, error) {
		n, err := in.find(ctx, a, tx)
		if err != nil {
			return Notebook{}, err
		}
		old := notebook.Find(tx.Entries(n), in.Title)
		if old.ID == 0 {
			return Notebook{}, admin.NotFound("the notebook has no entry %.80q", in.Title)
		}
		return save(tx, store.NotebookEntry{Notebook: n, Title: in.Title}, cmp.Or(in.Version, old.ID))
	})
}

func save(tx *store.Tx, e store.NotebookEntry, version int64) (Notebook, error) {
	now, err := notebook.Save(tx, e, version)
	if errors.Is(err, notebook.ErrChanged) {
		err = conflict(now)
	}
	if err != nil {
		return Notebook{}, err
	}
	return view(tx, e.Notebook), nil
}

// conflict is an entry that is not at the version which a change names.
type conflict store.NotebookEntry

func (conflict) Unwrap() error { return admin.ErrStale }

func (c conflict) Error() string {
	if c.ID == 0 {
		return "nothing was changed, because the entry has been removed: save it as a new one if you still want it"
	}
	return fmt.Sprintf("nothing was changed, because %s has saved the entry %q as version %d: read that, and make your change to that version", c.Author, c.Title, c.ID)
}
