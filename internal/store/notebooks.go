package store

import (
	"crypto/rand"
	"strings"
	"time"
)

// Notebooks is the topic of a change to a notebook.
const Notebooks Topic = "notebooks"

// Notebook names what one agent keeps across threads, for one owner.
type Notebook struct {
	Agent string
	// Owner is a person's account, an outside sender's address, or a name after TokenOwner or TriggerOwner.
	Owner string
}

// The beginnings of the owners that are no people.
const (
	TokenOwner   = "token:"
	TriggerOwner = "trigger:"
)

// NotebookOwner says whose notebooks some work reads and writes. It is empty for work that has none.
func (l Lineage) NotebookOwner() string {
	switch {
	case l.Trigger != "":
		return TriggerOwner + l.Trigger
	case l.Person == "" && l.Outsider != "" && !strings.Contains(l.Outsider, "@"):
		return "" // a sender with such an address could pass for an account
	case l.Person != "" && l.Outsider != "" && l.Outsider != l.Person:
		return TokenOwner + l.Outsider[strings.LastIndex(l.Outsider, " ")+1:]
	default:
		return l.BegunBy()
	}
}

// HasOwner reports whether a notebook's owner is an address, or else exists.
func (tx *Tx) HasOwner(owner string) (ok bool) {
	person, _ := tx.Account(owner)
	if token, isToken := strings.CutPrefix(owner, TokenOwner); isToken {
		_, ok = tx.APIToken(token)
	} else if trigger, isTrigger := strings.CutPrefix(owner, TriggerOwner); isTrigger {
		_, ok = tx.Trigger(trigger)
	}
	return ok || person.IsPerson() || strings.Contains(owner, "@")
}

// ownerIsGone is the condition that a row of notebook_entries has outlasted its owner.
const ownerIsGone = `owner NOT LIKE '%@%' AND NOT EXISTS (SELECT 1 FROM accounts WHERE accounts.name = notebook_entries.owner)
	AND owner NOT IN (SELECT 'token:' || name FROM credentials WHERE kind = 'token' UNION SELECT 'trigger:' || name FROM triggers)`

// dropOwnerlessNotebooks follows the removal of a person, a token or a trigger, whose name may be given to another.
func (tx *Tx) dropOwnerlessNotebooks() { tx.deleteEntries(ownerIsGone) }

func (tx *Tx) deleteEntries(condition string, args ...any) {
	if tx.exec("DELETE FROM notebook_entries WHERE "+condition, args...) > 0 {
		tx.Signal(Notebooks)
	}
}

// NotebookEntry is one note. It never changes, so its ID is also its version.
type NotebookEntry struct {
	ID int64
	Notebook
	Title, Text string
	// Author is the account that saved it. If that is the agent, Thread is where.
	Author  string
	Thread  int64
	SavedAt time.Time
}

func (*NotebookEntry) table() string { return "notebook_entries" }

func (e *NotebookEntry) columns() []column {
	return []column{
		{"id", &e.ID}, {"agent", &e.Agent}, {"owner", &e.Owner}, {"title", &e.Title}, {"text", &e.Text},
		{"author", &e.Author}, {"thread", &e.Thread}, {"saved_at", &e.SavedAt},
	}
}

// Entries lists a notebook's, by title.
func (tx *Tx) Entries(n Notebook) []NotebookEntry {
	return list[NotebookEntry](tx, "WHERE agent = $1 AND owner = $2 ORDER BY title", n.Agent, n.Owner)
}

// AddEntry stores an entry whose title is free, and sets its id.
func (tx *Tx) AddEntry(e *NotebookEntry) {
	e.SavedAt = tx.now
	insert(tx, e)
	tx.Signal(Notebooks)
}

// DeleteEntry removes an entry, if there is one with the id.
func (tx *Tx) DeleteEntry(id int64) { tx.deleteEntries("id = $1", id) }

// NotebookSummary is a notebook that has entries.
type NotebookSummary struct {
	Notebook
	Entries int
	SavedAt time.Time
}

// NotebookSummaries lists an owner's notebooks or, for none, everyone's.
func (tx *Tx) NotebookSummaries(owner string) []NotebookSummary {
	return query(tx, func(s *NotebookSummary) []any { return []any{&s.Agent, &s.Owner, &s.Entries, &s.SavedAt} },
		"SELECT agent, owner, COUNT(*), MAX(saved_at) FROM notebook_entries WHERE $1 = '' OR owner = $1 GROUP BY agent, owner ORDER BY agent, owner", owner)
}

// ofAccount is the condition that an entry is in an agent's notebooks, or in those of a person, their addresses or their tokens.
const ofAccount = `(agent = $1 OR owner = $1 OR owner IN (SELECT address FROM addresses WHERE account = $1
	UNION SELECT 'token:' || name FROM credentials WHERE kind = 'token' AND account = $1))`

// EntriesToPurge counts the entries that go with some threads and, unless it is empty, with an account.
func (tx *Tx) EntriesToPurge(threads []int64, account string) int {
	n := tx.count("notebook_entries WHERE "+ofAccount, account)
	for _, thread := range threads {
		n += tx.count("notebook_entries WHERE thread = $2 AND thread <> 0 AND NOT "+ofAccount, account, thread)
	}
	return n
}

// PurgeNotebooks deletes for good all that an account keeps, or that is kept for it.
func (tx *Tx) PurgeNotebooks(account string) {
	tx.deleteEntries(ofAccount, account)
	tx.SetSetting(unscrubbed, rand.Text())
}

// NotebookView is what a session has been shown of a notebook, as of a turn.
type NotebookView struct {
	Turn        int64
	Lane, Owner string
	// Seen holds the entries' ids by TitleKey.
	Seen map[string]int64
}

// TitleKey stands for a title and tells nothing of it, so a view needs no purge.
func TitleKey(title string) string { return fingerprint("title", title)[:16] }

func (*NotebookView) table() string { return "notebook_views" }

func (v *NotebookView) columns() []column {
	return []column{{"turn", &v.Turn}, {"lane", &v.Lane}, {"owner", &v.Owner}, {"seen", asJSON{&v.Seen}}}
}

// NotebookView gives a running turn's view, or else the last of the session that it resumes.
func (tx *Tx) NotebookView(t Turn) (NotebookView, bool) {
	if !t.Resumed {
		return find[NotebookView](tx, "WHERE turn = $1", t.ID)
	}
	return find[NotebookView](tx, `WHERE lane = $1 AND (turn = $2 OR (SELECT session_id FROM turns WHERE id = notebook_views.turn) = $3)
		ORDER BY turn DESC LIMIT 1`, t.Lane, t.ID, t.SessionID)
}

// SaveNotebookView adds or replaces a turn's view.
func (tx *Tx) SaveNotebookView(v *NotebookView) { upsert(tx, v, 1) }

// HoldsAnothersNotebook reports whether a session may have been shown a notebook that is not an owner's.
func (tx *Tx) HoldsAnothersNotebook(s Session, owner string) bool {
	return value[bool](tx, `SELECT EXISTS (SELECT 1 FROM notebook_views v JOIN turns t ON t.id = v.turn
		WHERE v.lane = $1 AND v.owner <> $2 AND t.session_id = $3)`, s.Lane, owner, s.ID)
}
