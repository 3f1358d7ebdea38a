package notebook

import (
	_ "embed"
	"errors"
	"maps"
	"text/template"

	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/text/templates"
)

//go:embed texts.tmpl
var textsSource string

var text = templates.From(textsSource, template.FuncMap{"quote": post.Quote})

// Reader is a turn with its notebook, and with what its session has seen of that.
type Reader struct {
	notebook store.Notebook
	thread   int64
	view     store.NotebookView
}

// unknown stands for whatever a session may hold. No title has this key, so all of the notebook is news.
const unknown = "unknown"

// ErrNone is for a turn that has no notebook.
var ErrNone = errors.New("this turn has no notebook: only a lasting agent has one, while it works on someone's mail")

// Open gives the notebook of whoever began a turn's work.
func Open(tx *store.Tx, turn store.Turn, work store.Request) (*Reader, error) {
	owner := work.NotebookOwner()
	if account, _ := tx.Account(turn.Account); !KeptBy(account) || work.ID == 0 || turn.ByHand || owner == "" {
		return nil, ErrNone
	}
	view := store.NotebookView{Turn: turn.ID, Lane: turn.Lane, Owner: owner, Seen: map[string]int64{}}
	if last, _ := tx.NotebookView(turn); last.Owner == owner {
		maps.Copy(view.Seen, last.Seen)
		// The prompt of a turn that did not finish may never have reached the session.
		if earlier, _ := tx.Turn(last.Turn); earlier.ID != turn.ID && earlier.State != store.TurnDone {
			view.Seen = map[string]int64{unknown: 0}
		}
	}
	return &Reader{store.Notebook{Agent: turn.Account, Owner: owner}, turn.Thread, view}, nil
}

// page is what a model is shown of a notebook.
type page struct {
	// Entries are shown whole, and those that are Known only by their titles.
	Entries, Known []store.NotebookEntry
	// Again is set if the session has seen an earlier state.
	Again bool
}

// News gives what the session has not seen, and nothing if it is up to date. Record has to follow.
func (r *Reader) News(tx *store.Tx) string {
	p, seen := page{Again: len(r.view.Seen) > 0}, map[string]int64{}
	for _, e := range tx.Entries(r.notebook) {
		key := store.TitleKey(e.Title)
		if seen[key] = e.ID; r.view.Seen[key] == e.ID {
			p.Known = append(p.Known, e)
		} else {
			p.Entries = append(p.Entries, e)
		}
	}
	if maps.Equal(seen, r.view.Seen) {
		return ""
	}
	r.view.Seen = seen
	return text("news", p)
}

// Record stores what the session has now been shown.
func (r *Reader) Record(tx *store.Tx) { tx.SaveNotebookView(&r.view) }

// Read gives the whole notebook, as a session needs after it has been compacted.
func (r *Reader) Read(tx *store.Tx) string {
	had := len(r.view.Seen) > 0
	clear(r.view.Seen)
	whole := r.News(tx)
	if whole != "" || had {
		r.Record(tx)
	}
	return text("whole", whole)
}

// Write saves or removes an entry, and gives the tool's result. If another
// writer came first, it saves nothing, and the refusal shows their text. The
// transaction is to be committed even then, so that the next attempt succeeds.
func (r *Reader) Write(tx *store.Tx, title, body string) (result string, refusal error) {
	key := store.TitleKey(cleanTitle(title))
	wanted := store.NotebookEntry{Notebook: r.notebook, Title: title, Text: body, Author: r.notebook.Agent, Thread: r.thread}
	now, err := Save(tx, wanted, r.view.Seen[key])
	if err != nil && !errors.Is(err, ErrChanged) {
		return "", err
	}
	if r.view.Seen[key] = now.ID; now.ID == 0 {
		delete(r.view.Seen, key)
	}
	r.Record(tx)
	if err != nil {
		return "", errors.New(text("changed", now))
	}
	return text("saved", struct {
		Kept        bool
		Size, Limit int
	}{now.ID != 0, Size(tx.Entries(r.notebook)), MaxBytes}), nil
}
