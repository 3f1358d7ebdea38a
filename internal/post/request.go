package post

import (
	"slices"

	"agenticmail/internal/email"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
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
			// Work on a branch is answered only once the daemon has committed and verified it.
			onBranch := r.Lane != r.Account
			p.respond(r, p.marks.Kind != email.KindNote && !onBranch && !work.Waiting(p.tx, r.Lead()), store.Answered)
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
	current := r.Outcome() == store.StillOpen || p.turn.Request == r.Lead() || p.turnAnswered(r)
	return current && (slices.Contains(p.Recipients, r.AnswerTo) || slices.Contains(p.Recipients, r.Asker))
}

// turnAnswered reports whether the sending turn has answered r, which may be
// its own request or one that it read on the way.
func (p *posting) turnAnswered(r store.Request) bool {
	answer, _ := p.tx.Mail(r.Answer)
	return p.turn.ID != 0 && answer.Turn == p.turn.ID || p.turn.Answered && p.turn.Request == r.Lead()
}

// respond makes the mail r's answer if final, and otherwise a note on it.
func (p *posting) respond(r store.Request, final bool, outcome store.Outcome) {
	p.relation = relation{kind: email.KindNote, asker: r.AnswerTo, continues: r.Parent, answering: r}
	if final {
		p.outcome = outcome
	}
	if final && r.Owed() {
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
		work.Close(p.tx, r, p.outcome, p.mail.ID)
	default:
		p.tx.MarkNoted(r.ID)
	}
}
