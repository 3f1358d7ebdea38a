// Package settle ends turns. It records how a turn went and what becomes of
// its mail: answered, queued again, or given up with a word to the asker.
//
// Only a running turn can be settled, and settling ends that state in the same
// commit as the answer. This is the fence that keeps a turn which was
// cancelled, or whose lease ran out, from answering late.
package settle

import (
	"agenticmail/hosts"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

// Answer is a turn's final message, ready to be stored.
type Answer struct {
	post.Final
	// Misfit says how the message fails to fit the request's output schema.
	Misfit error
}

// Success settles a turn that ended with a final message.
func Success(tx *store.Tx, o *post.Office, id int64, answer Answer) error {
	turn, ok := tx.RunningTurn(id)
	if !ok {
		return nil
	}
	if r, _ := tx.Request(turn.Request); answer.Misfit != nil && r.Owed() && !turn.Answered && !work.Waiting(tx, r.ID) {
		return Failure(tx, o, id, hosts.Failure{Kind: Misfit, Message: answer.Misfit.Error()})
	}
	if err := o.Conclude(tx, turn, answer.Final); err != nil {
		return err
	}
	work.Finish(tx, turn)
	hostWorks(tx, turn)
	return nil
}

// Finish settles a turn without a model, together with its last write.
func Finish(tx *store.Tx, id int64, last func(*store.Tx) error) error {
	turn, ok := tx.RunningTurn(id)
	if !ok {
		return nil
	}
	err := last(tx)
	work.Finish(tx, turn)
	return err
}

// Again settles a turn that has done one step of its request, and sends nothing. The next step waits for a turn like any mail.
func Again(tx *store.Tx, id int64) {
	if turn, ok := tx.RunningTurn(id); ok {
		work.Again(tx, turn)
		hostWorks(tx, turn)
	}
}

// Free frees the lane of a turn whose processes have gone. If the turn was
// never settled, its mail runs again.
func Free(tx *store.Tx, o *post.Office, turn store.Turn, why string) error {
	err := Failure(tx, o, turn.ID, hosts.Failure{Kind: hosts.Interrupted, Message: why})
	work.Free(tx, turn)
	return err
}
