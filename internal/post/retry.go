package post

import (
	"fmt"
	"slices"

	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

// Retry queues the mail of a turn that did not succeed again. If a daily limit
// stopped it, a retry by the operator lets it past that.
func (o *Office) Retry(tx *store.Tx, turn store.Turn, by string) error {
	if o.wasTeamsTask(tx, turn) {
		return fmt.Errorf("turn %d was a team's task, which the team hands out again itself: see `agenticmail team list`", turn.ID)
	}
	if !work.Retry(tx, turn, by == ByOperator && turn.Failure == string(DailyLimit), "retried by "+by) {
		return fmt.Errorf("turn %d (%s) has no mail left to run again; `agenticmail turns %s` shows any later turn", turn.ID, turn.State, turn.Account)
	}
	return nil
}

// CanRetry reports whether Retry would take a turn.
func (o *Office) CanRetry(tx *store.Tx, turn store.Turn) bool {
	return len(work.Unfinished(tx, turn.ID)) > 0 && !o.wasTeamsTask(tx, turn)
}

// wasTeamsTask reports whether a turn's request came from a team, and is closed.
func (o *Office) wasTeamsTask(tx *store.Tx, turn store.Turn) bool {
	r, ok := tx.Request(turn.Request)
	if !ok || r.Outcome() == store.StillOpen {
		return false
	}
	asker, _ := o.Account(tx, r.Asker)
	return asker.IsTeam()
}

// retry is Retry for someone who asked by mail, with the answer to them.
func (o *Office) retry(tx *store.Tx, id int64, by string) string {
	turn, _ := tx.Turn(id)
	if err := o.Retry(tx, turn, by); err != nil {
		return text("cannot", err)
	}
	return text("retried", turn)
}

// RetryCommand runs the latest mail of a command's thread again, if that failed.
func RetryCommand(tx *store.Tx, o *Office, command store.Request) error {
	r, failed := lastAsked(tx, command.Thread)
	answer := text("nothing to retry", r)
	if failed != 0 {
		by := command.Asker
		if o.isAdmin(by, command) {
			by = ByOperator
		}
		answer = o.retry(tx, failed, by)
	}
	return o.Answer(tx, command, store.Answered, answer)
}

// saysRetry reports whether the mail is the bare word "retry", as a failure's
// mail asks for, or a repeat of that. Anywhere else the word is for the agent,
// as when it answers a question.
func (p *posting) saysRetry() bool {
	if p.thread.ID == 0 || readReply(p.text()).word != wordRetry || len(p.tx.QuestionsIn(p.thread.ID)) > 0 {
		return false
	}
	r, failed := lastAsked(p.tx, p.thread.ID)
	toDaemonsWords := len(p.cited) > 0 && p.cited[0].Account != "" && p.cited[0].Turn == 0 && p.cited[0].Kind != ""
	return failed != 0 || r.ID != 0 && r.Outcome() == store.StillOpen || toDaemonsWords
}

// lastAsked finds the latest request for a turn that began work in a thread,
// and the turn in which it failed, if it did.
func lastAsked(tx *store.Tx, thread int64) (last store.Request, failed int64) {
	for _, r := range slices.Backward(tx.ThreadRequests(thread, batch)) {
		if r.Parent != 0 || r.Command != "" || r.State == store.RequestHeld || r.State == store.Dropped {
			continue
		}
		for _, d := range tx.DeliveriesFor(r.Lead()) {
			if d.Wake == store.Failed {
				failed = d.Turn
			}
		}
		return r, failed
	}
	return last, 0
}
