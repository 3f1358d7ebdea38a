package post

import (
	"strings"
	"time"

	"agenticmail/internal/email"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

// Conclude turns a turn's final message into its request's answer, or into a
// progress note if the request has to stay open.
func (o *Office) Conclude(tx *store.Tx, turn store.Turn, f Final) error {
	r, ok := tx.Request(turn.Request)
	if !ok {
		return o.reportUnattended(tx, turn, f)
	}
	work.Reconsider(tx, r.ID, f.hasWords)
	// If the turn has asked a person for something, that is sent in place of its final message.
	if asked, err := o.askForBlock(tx, r); err != nil || asked && !f.hasFiles {
		return err
	}
	rs := response{request: r, turn: turn.ID, content: f.content, outcome: store.Answered}
	if f.silent {
		rs.outcome = store.NoReply
	}
	nothing := f.blank && !f.hasFiles

	switch waiting := work.Waiting(tx, r.ID); {
	case turn.Answered && !f.hasFiles, waiting && (nothing || !r.Owed()):
		return nil
	case turn.Answered, waiting:
		rs.outcome = store.StillOpen
	case !r.Owed(), nothing && r.Outcome() != store.StillOpen, nothing && f.silent && o.toPerson(tx, r):
		work.Close(tx, r, store.NoReply, 0)
		return nil
	case nothing:
		rs.text, rs.content = text("nothing", r), nil
	}
	return o.respond(tx, rs)
}

// reportUnattended mails the operator what a bridge's session said while they were away.
func (o *Office) reportUnattended(tx *store.Tx, turn store.Turn, f Final) error {
	if a, _ := tx.Account(turn.Account); a.Kind != store.Bridge || f.blank {
		return nil
	}
	d := email.Draft{To: Addresses(store.Operator), Subject: "Your " + turn.Host + " session went on while you were away", Content: f.content}
	_, err := o.Send(tx, Sender{Account: turn.Account, Turn: turn.ID}, d, Terms{})
	return err
}

// toPerson reports whether a request's answer is for a person, who needs no
// mail to say that there is nothing to say.
func (o *Office) toPerson(tx *store.Tx, r store.Request) bool {
	if asker, err := o.Account(tx, r.AnswerTo); err == nil {
		return asker.Kind == store.Person
	}
	return !r.Counted
}

// batch bounds the requests that one write deals with.
const batch = 50

// Nudge stops waiting for the sub-requests that have been open for too long,
// and wakes each asking agent to go on without them.
func (o *Office) Nudge(tx *store.Tx) error {
	patience := o.config.Get().Dispatcher.Patience
	for _, r := range tx.Overdue(tx.Now().Add(-time.Duration(patience)), batch) {
		work.Detach(tx, r.ID)
		message := text("overdue", struct{ Account, Patience string }{r.Account, patience.String()})
		if err := o.respond(tx, response{request: r, text: message, askerOnly: true, wakes: true}); err != nil {
			return err
		}
	}
	return nil
}

// response is a mail that the daemon sends in an agent's name about a request.
type response struct {
	// text is the daemon's own words, and content the agent's.
	text    string
	content *email.Content
	request store.Request
	turn    int64
	// outcome closes the request. Without one the mail is a note.
	outcome   store.Outcome
	askerOnly bool
	// wakes lets a note wake the asker as an answer would.
	wakes bool
}

// respond sends a response. If its asker cannot be reached, a final one still closes the request.
func (o *Office) respond(tx *store.Tx, rs response) error {
	_, err := o.sendResponse(tx, rs)
	return err
}

// sendResponse is respond, and gives the mail if there was someone to send it to.
func (o *Office) sendResponse(tx *store.Tx, rs response) (store.Mail, error) {
	r := rs.request
	final := rs.outcome != store.StillOpen
	if o.reachable(tx, r.AnswerTo) != nil {
		if final {
			work.Close(tx, r, rs.outcome, 0)
		}
		return store.Mail{}, nil
	}
	m, _ := tx.Mail(r.Mail)
	d := o.ReplyTo(tx, r.Account, m, !rs.askerOnly)
	d.To, d.Text, d.Content = Addresses(r.AnswerTo), rs.text, rs.content
	p, err := o.draft(tx, r.Thread, Sender{Account: r.Account, Turn: rs.turn}, &d, Terms{}) // by thread, since two mails may share an id
	if err != nil {
		return store.Mail{}, err
	}
	p.respond(r, final, rs.outcome)
	if rs.wakes {
		p.kind = email.KindAnswer
	}
	receipt, err := p.compose(d)
	return receipt.Mail, err
}

// SaysNothing reports whether an answer is the daemon's stand-in for an account's empty final message.
func SaysNothing(account, answer string) bool {
	return strings.TrimSpace(answer) == text("nothing", store.Request{Account: account})
}
