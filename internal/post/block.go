package post

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"agenticmail/internal/email"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

// maxAccessAsks bounds how often one request may ask for access. A question
// needs no bound, since nothing but a reply follows it.
const maxAccessAsks = 3

// Draft records what a running turn needs of a person, who is asked once the
// turn has ended. Its errors are for the model.
func (o *Office) Draft(tx *store.Tx, from Sender, b store.Block) error {
	turn, running := tx.RunningTurn(from.Turn)
	r, asked := tx.Request(turn.Request)
	_, blocked := tx.BlockOn(r.ID)
	switch {
	case !running:
		return ErrTurnOver
	case !asked || r.Outcome() != store.StillOpen:
		return errors.New("this turn has no unanswered mail to come back to: say what you need in your final message")
	case blocked:
		return errors.New("you have asked for something already: end your turn, and you are woken with the answer")
	}
	check := o.checkQuestion
	if b.Kind == store.AccessBlock {
		check = checkAccess
	}
	if err := check(tx, r, b); err != nil {
		return err
	}
	work.Draft(tx, r, b)
	return nil
}

func checkAccess(tx *store.Tx, r store.Request, b store.Block) error {
	earlier := slices.DeleteFunc(tx.BlocksOf(r.ID), func(e store.Block) bool { return e.Kind != store.AccessBlock })
	switch i := slices.IndexFunc(earlier, func(e store.Block) bool { return e.Access.String() == b.Access.String() }); {
	case i >= 0 && earlier[i].State == store.BlockGranted:
		return errors.New("you have this access already: go on with the work")
	case i >= 0 && earlier[i].State == store.BlockRefused:
		return errors.New("this access was refused: do what you can without it, and say in your answer what is missing")
	case len(earlier) >= maxAccessAsks:
		return fmt.Errorf("you have asked for access %d times for this mail, which is the limit: do what you can, and say in your answer what is missing", maxAccessAsks)
	default:
		return nil
	}
}

func (o *Office) checkQuestion(tx *store.Tx, r store.Request, _ store.Block) error {
	root := o.rootOf(tx, r)
	// Another installation's agent would not wake for a question.
	if o.isOutside(root.AnswerTo) && root.Counted || o.reachable(tx, root.AnswerTo) != nil {
		return errors.New("no person can be asked about this work: put your question in your final message")
	}
	return nil
}

// rootOf gives the request at the root of r's work, with the person who began it
// as its AnswerTo. If a team asked, that is the operator.
func (o *Office) rootOf(tx *store.Tx, r store.Request) store.Request {
	root := work.Root(tx, r)
	if asker, _ := o.Account(tx, root.AnswerTo); asker.Temporary {
		root.Asker, root.AnswerTo = o.Address(store.Operator), o.Address(store.Operator)
	}
	return root
}

// askForBlock asks a person for what a turn that has succeeded needs, if anything.
func (o *Office) askForBlock(tx *store.Tx, r store.Request) (asked bool, err error) {
	b, _ := tx.BlockOn(r.ID)
	if b.State != store.BlockDraft {
		return false, nil
	}
	if b.Kind == store.AccessBlock {
		b.Decision, err = o.askForAccess(tx, b, o.rootOf(tx, r))
	} else {
		b.Mail, err = o.sendQuestion(tx, b, o.rootOf(tx, r))
	}
	work.Block(tx, b)
	return true, err
}

// blockText is what the mails about a block show.
type blockText struct {
	store.Block
	Root    store.Request
	Subject string
	Outcome string
}

// sendQuestion mails a question in the thread where the work began, and in the
// name of the agent that the person wrote to, which is sure to accept their reply.
func (o *Office) sendQuestion(tx *store.Tx, b store.Block, root store.Request) (mail int64, err error) {
	asker, _ := o.Account(tx, root.AnswerTo)
	m, err := o.sendResponse(tx, response{
		request: root, text: text("agent's question", blockText{Block: b, Root: root}), askerOnly: true, wakes: asker.Kind == store.Bridge,
	})
	if err == nil && m.ID == 0 {
		return 0, errors.New("its question cannot reach " + root.AnswerTo)
	}
	if asker.Name == store.Operator && root.Presence != store.Watching {
		o.forward(tx, m)
	}
	return m.ID, err
}

// askForAccess opens the decision on an access block, and tells whoever began the work.
func (o *Office) askForAccess(tx *store.Tx, b store.Block, root store.Request) (decision int64, err error) {
	thread, _ := tx.Thread(b.Thread)
	view := blockText{Block: b, Root: root, Subject: thread.Subject}
	d := store.Decision{
		Kind: store.AccessDecision, Account: b.Account, Thread: b.Thread, Summary: text("access summary", view), Detail: text("access detail", view),
		ExpiresAt: tx.Now().Add(time.Duration(o.config.Get().Dispatcher.Patience)),
	}
	work.Ask(tx, &d)
	if err := o.askOperator(tx, d, d.Name()); err != nil {
		return 0, err
	}
	if !o.isAdmin(root.AnswerTo, root) {
		return d.ID, o.Note(tx, root, text("access awaited", view))
	}
	if root.AnswerTo == o.Address(store.Operator) {
		return d.ID, nil
	}
	// An admin is asked where they wrote from.
	d, _ = tx.DecisionNamed(d.Name())
	notice, _ := tx.NoticeIn(d.AskedIn)
	m, _ := tx.Mail(notice.Mail)
	if o.isOperatorEmail(root.AnswerTo) {
		o.copyToOperator(tx, m)
	} else if o.reachable(tx, root.AnswerTo) == nil {
		again := questionOn(tx, d).draft(root.AnswerTo, m.Subject)
		again.InReplyTo = m.MessageID
		_, err = o.Send(tx, Sender{}, again, Terms{})
	}
	return d.ID, err
}

// resume gives what a closed access decision does: it wakes the agent with a mail that tells the outcome.
func (o *Office) resume(to store.BlockState) func(*store.Tx, store.Decision) error {
	return func(tx *store.Tx, decision store.Decision) error {
		b, _ := tx.BlockDecidedBy(decision.ID)
		r, _ := tx.Request(b.Request)
		work.Unblock(tx, b, to)

		m, _ := tx.Mail(r.Mail)
		d := o.ReplyTo(tx, DaemonName, m, false)
		d.To, d.Text = Addresses(r.Account), text("access "+string(to), blockText{Block: b, Outcome: decision.Outcome})
		p, err := o.draft(tx, 0, Sender{}, &d, Terms{})
		if err != nil {
			return err
		}
		p.thread, _ = tx.Thread(r.Thread)
		p.relation = relation{kind: email.KindAnswer, asker: o.Address(r.Account), continues: r.ID}
		_, err = p.compose(d)
		return err
	}
}

// takeReply lets a queued request's mail continue the work that asked its sender
// a question in that thread. Of several, it is for the one that it cites, or else the oldest.
func (o *Office) takeReply(tx *store.Tx, r store.Request) {
	if r.Parent != 0 || r.Command != "" {
		return
	}
	questions := slices.DeleteFunc(tx.QuestionsIn(r.Thread), func(q store.Block) bool { return !o.repliesTo(tx, r, q) })
	if len(questions) == 0 {
		return
	}
	m, _ := tx.Mail(r.Mail)
	cited := slices.IndexFunc(questions, func(q store.Block) bool {
		asked, _ := tx.Mail(q.Mail)
		return asked.MessageID == m.InReplyTo
	})
	work.Reply(tx, questions[max(cited, 0)], r)
}

// repliesTo reports whether a request is from the person who was asked a
// question, to the agent in whose name they were.
func (o *Office) repliesTo(tx *store.Tx, r store.Request, question store.Block) bool {
	blocked, _ := tx.Request(question.Request)
	root := o.rootOf(tx, blocked)
	m, _ := tx.Mail(r.Mail)
	held := slices.ContainsFunc(tx.DeliveriesOf(r.Mail), func(d store.Delivery) bool { return d.Account == blocked.Account && d.Hidden })
	samePerson := sameMailbox(r.AnswerTo, root.AnswerTo) ||
		r.BegunBy() == root.BegunBy() && (r.Person != "" && r.Outsider == r.Person || o.isAdmin(r.Asker, r) && o.isAdmin(root.AnswerTo, root))
	// Mail that a schedule or a program sent has been read by nobody.
	typed := sameMailbox(r.Asker, r.AnswerTo) && (m.Outside || r.Presence != store.Away) || r.Folder != ""
	return r.Account == root.Account && samePerson && typed && !held
}
