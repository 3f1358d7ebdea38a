package post

import (
	"slices"

	"agenticmail/hosts"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

// SeesDetails reports whether a request's asker may read a CLI's output, paths
// and commands. An agent that works for an outside sender may not, since it could pass them on.
func (o *Office) SeesDetails(r store.Request) bool {
	return r.Outsider == "" || r.Outsider == r.Person || r.AnswerTo == o.Address(store.Operator)
}

// Cause is why a request gets no answer.
type Cause struct {
	// Turn is the one that failed, if any did, and Kind its kind of failure.
	Turn int64
	Kind hosts.FailureKind
	// Details are kept from outside senders if they come from a turn.
	Details string
	// By is who cancelled the work, if not the operator.
	By string
}

// Abandon closes a request that its agent will not answer, and tells the
// asker why and what to do.
func (o *Office) Abandon(tx *store.Tx, r store.Request, outcome store.Outcome, cause Cause) error {
	if outcome == store.Cancelled || outcome == store.Dropped {
		work.CancelBelow(tx, r.ID)
	}
	m, _ := tx.Mail(r.Mail)
	if !m.Accepted && !r.Noted {
		work.Close(tx, r, outcome, 0)
		return nil
	}
	if o.Ending != nil {
		if answered, err := o.Ending(tx, o, r, outcome, cause); answered || err != nil {
			return err
		}
	}
	insider := o.SeesDetails(r)
	message := text("abandoned", struct {
		Cause
		Account string
		Outcome store.Outcome
		Insider bool
		Admin   bool
	}{cause, r.Account, outcome, insider, o.ForAdmin(r)})
	outsideReader := slices.ContainsFunc(slices.Concat(m.To, m.Cc), o.isOutside)
	return o.respond(tx, response{request: r, text: message, outcome: outcome, askerOnly: !m.Accepted || insider && cause.Turn != 0 && outsideReader})
}

// Acknowledge tells an outside person, once, that a slow turn is at work on their mail.
func (o *Office) Acknowledge(tx *store.Tx, turn int64) error {
	t, running := tx.RunningTurn(turn)
	r, asked := tx.Request(t.Request)
	if !asked || !o.isOutside(r.AnswerTo) || !running || r.Outcome() != store.StillOpen || r.Counted {
		return nil
	}
	if noted, _ := tx.Notes(r); noted || o.redirected(r) {
		return nil
	}
	return o.respond(tx, response{request: r, turn: turn, text: text("acknowledgement", r), askerOnly: true})
}

// NoteWait tells the person who made a request why it waits. advice is for
// those who see details. A job or a team shows its own progress, and gets no note.
func (o *Office) NoteWait(tx *store.Tx, r store.Request, reason, advice string) error {
	tx.MarkNoted(r.ID)
	m, _ := tx.Mail(r.Mail)
	account, _ := tx.Account(r.Account)
	if asker, _ := o.Account(tx, r.Asker); !m.Accepted || account.Temporary || asker.Temporary || !sameMailbox(r.AnswerTo, r.Asker) {
		return nil
	}
	if !o.SeesDetails(r) {
		advice = ""
	}
	message := text("waiting", struct{ Account, Reason, Advice string }{r.Account, reason, advice})
	return o.respond(tx, response{request: r, text: message, askerOnly: true})
}
