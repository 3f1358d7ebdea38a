package tools

import (
	"cmp"
	"context"

	"agenticmail/internal/flow/notebook"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

func (s *Server) addNotebook() {
	add(s, spec{
		Name: "save_to_notebook", Turns: true, Effect: records,
		Description: "Keep a lasting fact or preference for later threads with whoever began this work. It replaces the entry with that title. The notebook holds 8 KiB; put no secrets in it.",
	}, s.saveToNotebook)
	addStepAs(s, spec{Name: "read_notebook", Description: "Show your notebook again. Prompts bring it when it is new to you.", Turns: true, Effect: records}, readNotebook)
}

type entryInput struct {
	Title string `json:"title"`
	Text  string `json:"text,omitempty" jsonschema:"leave out to remove the entry"`
}

func (c caller) notebook(tx *store.Tx) (*notebook.Reader, error) {
	turn, _ := tx.Turn(c.Turn)
	if turn.State != store.TurnRunning {
		return nil, post.ErrTurnOver
	}
	return notebook.Open(tx, turn, c.work)
}

func (s *Server) saveToNotebook(ctx context.Context, c caller, in entryInput) (result string, refusal error) {
	err := s.store.Write(ctx, func(tx *store.Tx) error {
		reader, err := c.notebook(tx)
		if err == nil {
			result, refusal = reader.Write(tx, in.Title, in.Text)
		}
		return err
	})
	return result, cmp.Or(err, refusal)
}

func readNotebook(tx *store.Tx, c caller, _ struct{}) (string, error) {
	reader, err := c.notebook(tx)
	if err != nil {
		return "", err
	}
	return reader.Read(tx), nil
}
