package post

import (
	"cmp"
	"slices"

	"agenticmail/internal/email"
	"agenticmail/internal/store"
)

// relation is what a mail means for an earlier request. It is zero for a mail
// that asks something new.
type relation struct {
	// kind is email.KindAnswer or email.KindNote.
	kind string
	// asker is the address that waits for the answer, and continues is the
	// request that its agent goes on with.
	asker     string
	continues int64
	// answering is the request that the mail responds to, if that is one of ours.
	answering store.Request
	outcome   store.Outcome
}

// relate works out whether the mail is an answer, a note, or neither.
func (p *posting) relate() {
	for _, cited := range p.cited {
		if r, ok := p.tx.RequestOpenedBy(cited.ID, p.sender.Name); ok && p.respondsTo(r) {
			p.respond(r, p.marks.Kind != email.KindNote && !Waiting(p.tx, cmp.Or(r.MergedInto, r.ID)), store.Answered)
			return
		}
		// Another installation says what its mail is, and only the addressee is believed.
		addressee := slices.ContainsFunc(slices.Concat(cited.To, cited.Cc), func(a string) bool { return sameMailbox(a, p.mail.From) })
		if addressee && cited.Account != "" && (p.marks.Kind == email.KindNote || p.marks.Kind == email.KindAnswer && cited.Kind == "") {
			p.relation = relation{kind: p.marks.Kind, asker: cited.From, continues: cited.Request}
			return
		}
	}
}

// respondsTo reports whether an agent's reply to the mail that opened r is a
// response to r: it goes to the asker, while r is open or being followed up.
func (p *posting) respondsTo(r store.Request) bool {
	current := r.Outcome == store.StillOpen || p.turn.Request == cmp.Or(r.MergedInto, r.ID) || p.turnAnswered(r)
	return current && (slices.Contains(p.Recipients, r.AnswerTo) || slices.Contains(p.Recipients, r.Asker))
}

// turnAnswered reports whether the sending turn has answered r, which may be
// its own request or one that it read on the way.
func (p *posting) turnAnswered(r store.Request) bool {
	answer, _ := p.tx.Mail(r.Answer)
	return p.turn.ID != 0 && answer.Turn == p.turn.ID || p.turn.Answered && p.turn.Request == cmp.Or(r.MergedInto, r.ID)
}

// respond makes the mail r's answer if final, and otherwise a note on it.
func (p *posting) respond(r store.Request, final bool, outcome store.Outcome) {
	p.relation = relation{kind: email.KindNote, asker: r.AnswerTo, continues: r.Parent, answering: r}
	if final {
		p.outcome = outcome
	}
	if final && r.Owed {
		p.kind = email.KindAnswer
	}
	if r.AnswerTo != r.Asker && p.Outside == nil && !slices.Contains(p.Recipients, r.AnswerTo) {
		p.Recipients = append(p.Recipients, r.AnswerTo)
	}
}

// settleRequest records the stored mail on the request that it responds to.
func (p *posting) settleRequest() {
	switch r := p.answering; {
	case r.ID == 0:
	case p.outcome != store.StillOpen:
		closeRequest(p.tx, r, p.outcome, p.mail.ID)
	default:
		r.Noted = true
		p.tx.SaveRequest(&r)
	}
}

// Waiting reports whether a request has to stay open: a sub-request is
// unanswered, or its agent has not yet seen an answer.
func Waiting(tx *store.Tx, request int64) bool {
	return len(Outstanding(tx, request)) > 0 ||
		slices.ContainsFunc(tx.DeliveriesFor(request), func(d store.Delivery) bool { return d.Answer && d.Wake == store.Pending })
}

// Outstanding lists the sub-requests whose answers a request still waits for.
func Outstanding(tx *store.Tx, request int64) []store.Request {
	return slices.DeleteFunc(tx.SubRequests(request), func(sub store.Request) bool {
		return !sub.Holds || sub.Outcome != store.StillOpen
	})
}

// closeRequest closes r and the requests merged into it. A request keeps its
// first outcome: a later answer is a follow-up. If the agent itself finished,
// its mail needs no further turn, even should the current one crash.
func closeRequest(tx *store.Tx, r store.Request, outcome store.Outcome, answer int64) {
	for _, each := range append(tx.Merged(r.ID), r) {
		if each.Outcome == store.StillOpen {
			each.Outcome, each.Answer, each.ClosedAt = outcome, answer, tx.Now()
			tx.SaveRequest(&each)
		}
	}
	if !outcome.Succeeded() {
		return
	}
	for _, d := range tx.DeliveriesFor(r.ID) {
		if d.Wake == store.Pending || d.Wake == store.Running {
			d.Wake, d.Reason, d.Seen = store.Done, string(outcome), true
			tx.SaveDelivery(&d)
		}
	}
	if turn, ok := tx.BusyTurn(r.Account); ok && turn.Request == r.ID && !turn.Answered {
		turn.Answered = true
		tx.SaveTurn(&turn)
	}
}

// Take records that a tool call has shown an answer to whoever waited for it,
// so that it wakes nobody again. A turn's take holds only if the turn settles.
func Take(tx *store.Tx, by Sender, delivery int64) {
	d, ok := tx.Delivery(delivery)
	if !ok {
		return
	}
	d.Seen = true
	turn, _ := tx.Turn(by.Turn)
	switch {
	case d.Wake != store.Pending:
	case by.Turn == 0 && d.Account == by.Bridge:
		d.Wake, d.Reason = store.Done, "returned to a session"
	case d.Answer && turn.State == store.TurnRunning && turn.Request == d.Request:
		d.Wake, d.Reason, d.Turn = store.Running, "returned to a turn", turn.ID
	}
	tx.SaveDelivery(&d)
}
