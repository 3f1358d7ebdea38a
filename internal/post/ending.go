package post

import "agenticmail/internal/store"

// Ending answers a request that is given up, if its work has more to report than
// the usual mail says. It reports whether it has.
type Ending func(tx *store.Tx, o *Office, r store.Request, outcome store.Outcome, cause Cause) (answered bool, err error)

// SetEnding gives the office its Ending, before it takes any mail.
func (o *Office) SetEnding(ending Ending) { o.ending = ending }

// ForwardAnswer sends operator_email a copy of a request's answer to the operator, if forward_to_operator is on.
func (o *Office) ForwardAnswer(tx *store.Tx, request int64) {
	r, _ := tx.Request(request)
	if m, ok := tx.Mail(r.Answer); ok && r.AnswerTo == o.Address(store.Operator) {
		o.forward(tx, m)
	}
}
