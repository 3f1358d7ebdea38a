package dispatcher

import (
	"context"

	"agenticmail/internal/flow/notebook"
	"agenticmail/internal/store"
)

// recallNotebook adds what the session has not seen of its notebook. Only news costs a write.
func (t *turnRun) recallNotebook(ctx context.Context, p *prompt) error {
	var reader *notebook.Reader
	err := t.store.Read(ctx, func(tx *store.Tx) error {
		if reader, _ = notebook.Open(tx, t.turn, t.request); reader != nil { // not every turn has one
			p.KeepsNotebook, p.Notebook = true, reader.News(tx)
		}
		return nil
	})
	if err != nil || p.Notebook == "" {
		return err
	}
	return t.store.Write(ctx, func(tx *store.Tx) error {
		reader.Record(tx)
		return nil
	})
}
