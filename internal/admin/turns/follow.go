package turns

import (
	"cmp"
	"context"
	"errors"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/email"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

// The kinds of Update that are not a host's event.
const (
	UpdateStarted = "started"
	UpdateEnded   = "ended"
	UpdateWaiting = "waiting"
	UpdateNote    = "note"
	UpdateAnswer  = "answer"
	// UpdateQuestion ends a stream whose work waits for its asker's reply.
	UpdateQuestion = "question"
)

// Update is one step of work under way.
type Update struct {
	// Kind is one of the Update constants, or the kind of a host's event.
	Kind    string    `json:"kind"`
	Account string    `json:"account"`
	At      time.Time `json:"at"`
	Text    string    `json:"text,omitempty"`
	// Turn comes with UpdateStarted and UpdateEnded.
	Turn *Turn `json:"turn,omitempty"`
	// Outcome and Answer come with UpdateAnswer; Answer only if a mail was sent.
	Outcome store.Outcome `json:"outcome,omitempty"`
	Answer  *mails.Mail   `json:"answer,omitempty"`
	// Question comes with UpdateQuestion, and is the mail to reply to.
	Question *mails.Mail `json:"question,omitempty"`
	// Unverified comes with an answer whose work has failed its verification.
	Unverified bool `json:"unverified,omitempty"`
}

func stepOf(turn store.Turn, e store.Event) Update {
	return Update{Kind: string(e.Kind), Account: turn.Account, At: e.At, Text: e.Text}
}

// tracker turns the state of turns into the updates that a follower has not had.
type tracker struct {
	// last holds each started turn's latest event, and ended the turns whose end has been reported.
	last  map[int64]int64
	ended map[int64]bool
}

func newTracker() tracker { return tracker{map[int64]int64{}, map[int64]bool{}} }

func (t tracker) news(tx *store.Tx, turn store.Turn) []Update {
	if t.ended[turn.ID] {
		return nil
	}
	var updates []Update
	view := turnView(turn)
	if _, started := t.last[turn.ID]; !started && turn.HasModel() {
		t.last[turn.ID] = 0
		updates = append(updates, Update{Kind: UpdateStarted, Account: turn.Account, At: turn.StartedAt, Turn: &view})
	}
	for _, e := range tx.Events(turn.ID, t.last[turn.ID]) {
		t.last[turn.ID] = e.ID
		updates = append(updates, stepOf(turn, e))
	}
	if turn.State != store.TurnRunning {
		t.ended[turn.ID] = true
	}
	if t.ended[turn.ID] && turn.HasModel() {
		updates = append(updates, Update{Kind: UpdateEnded, Account: turn.Account, At: turn.EndedAt, Text: turn.Error, Turn: &view})
	}
	return updates
}

// topics signal all that can lead to an Update.
var topics = []store.Topic{store.Transcripts, store.Turns, store.Requests, store.Work}

// TailQuery picks a transcript: a turn's by its id, else the latest of an
// account or of anyone.
type TailQuery struct {
	Turn string `json:"turn"`
	// Follow goes on until the turn ends, waiting for one if none has run yet.
	Follow bool `json:"follow"`
}

// Tail streams a turn's transcript.
func Tail(ctx context.Context, a *admin.Admin, in TailQuery, emit func(Update) error) error {
	t := newTracker()
	var id int64
	return admin.Stream(ctx, a, topics, emit, func(tx *store.Tx) ([]Update, bool, error) {
		turn, ok := tx.Turn(id)
		if !ok {
			var err error
			if turn, err = find(a, tx, in.Turn); err != nil {
				_, unknown := a.Office.Account(tx, cmp.Or(in.Turn, store.Operator))
				if in.Follow && unknown == nil && errors.Is(err, admin.ErrNotFound) {
					return nil, false, nil
				}
				return nil, true, err
			}
			id = turn.ID
		}
		return t.news(tx, turn), !in.Follow || turn.State != store.TurnRunning, nil
	})
}

// Follow streams the work on a request, its sub-requests' included, and ends
// with its answer, or with a question to its asker. A token for one agent gets only the mail.
func Follow(ctx context.Context, a *admin.Admin, in admin.ByID, emit func(Update) error) error {
	f := follower{tracker: newTracker(), reasons: map[int64]string{}}
	var r store.Request
	var report store.Report
	var question store.Block
	err := admin.Stream(ctx, a, topics, emit, func(tx *store.Tx) ([]Update, bool, error) {
		var ok bool
		if r, ok = tx.Request(in.ID); !ok {
			return nil, true, admin.NotFound("there is no request %d", in.ID)
		}
		report, _ = tx.Report(r.Answer)
		question = firstQuestion(tx, r)
		var steps []Update
		if admin.CallerOf(ctx).To == "" {
			steps = f.work(a.QueueView(tx), r)
		}
		return append(steps, f.notes(tx, r)...), r.Outcome() != store.StillOpen || question.ID != 0, nil
	})
	if err != nil {
		return err
	}
	if question.ID != 0 {
		m, err := response(ctx, a, r, question.Mail)
		if err != nil {
			return err
		}
		return emit(Update{Kind: UpdateQuestion, Account: question.Account, At: m.Date, Text: question.Text, Question: m})
	}
	last := Update{Kind: UpdateAnswer, Account: r.Account, At: r.ClosedAt, Outcome: r.Outcome(), Unverified: report.Failed}
	if r.Answer != 0 {
		if last.Answer, err = response(ctx, a, r, r.Answer); err != nil {
			return err
		}
		last.Text = last.Answer.Text
	}
	return emit(last)
}

// firstQuestion gives the question that keeps an open request waiting for its asker, if any does.
func firstQuestion(tx *store.Tx, r store.Request) store.Block {
	if r.Outcome() == store.StillOpen {
		for _, b := range work.Blocks(tx, r.Lead()) {
			if b.Kind == store.QuestionBlock {
				return b
			}
		}
	}
	return store.Block{}
}

// response gives a mail that a request's asker got for it.
func response(ctx context.Context, a *admin.Admin, r store.Request, mail int64) (*mails.Mail, error) {
	m, err := admin.Read(ctx, a, func(tx *store.Tx) (m mails.Mail, _ error) {
		stored, ok := tx.Mail(mail)
		if !ok {
			return m, admin.NotFound("the answer to request %d has been deleted", r.ID)
		}
		m.Header = mails.HeaderOf(stored)
		for _, d := range tx.DeliveriesOf(mail) {
			if a.Office.Address(d.Account) == r.AnswerTo {
				m.Delivery = mails.DeliveryOf(a.QueueView(tx), d)
			}
		}
		return m, nil
	})
	if err == nil {
		m.Body, err = mails.LoadBody(ctx, a, mail)
	}
	return &m, err
}

type follower struct {
	tracker
	// reasons holds why each request was last said to wait.
	reasons  map[int64]string
	lastNote int64
}

// work gives the news of a request and of all that it caused.
func (f *follower) work(q *admin.QueueView, r store.Request) []Update {
	var updates []Update
	for _, turn := range q.Tx.TurnsFor(r) {
		updates = append(updates, f.news(q.Tx, turn)...)
	}
	reason := q.Blocked(r.Lead())
	if account, ok := q.Tx.Account(r.Account); ok && r.Outcome() == store.StillOpen {
		for _, d := range q.Tx.DeliveriesFor(r.Lead()) {
			if d.Wake == store.Held {
				reason = "held: " + d.Reason
			} else if d.Wake == store.Pending && !d.Answer && q.Busy[r.Lane].Request != r.Lead() { // its own turn is just leaving
				reason = q.FindFor(account, r).Advice()
			}
		}
	}
	if reason != "" && reason != f.reasons[r.ID] {
		updates = append(updates, Update{Kind: UpdateWaiting, Account: r.Account, At: q.Tx.Now(), Text: reason})
	}
	f.reasons[r.ID] = reason
	for _, sub := range q.Tx.SubRequests(r.Lead()) {
		if sub.MergedInto == 0 {
			updates = append(updates, f.work(q, sub)...)
		}
	}
	return updates
}

func (f *follower) notes(tx *store.Tx, r store.Request) []Update {
	var updates []Update
	for _, m := range tx.SentFor(r.Lead()) {
		if m.Kind == email.KindNote && m.ID > f.lastNote {
			f.lastNote = m.ID
			updates = append(updates, Update{Kind: UpdateNote, Account: r.Account, At: m.StoredAt, Text: tx.Text(m.ID)})
		}
	}
	return updates
}
