package command

import (
	"slices"

	"agenticmail/internal/flow/branch"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

// stop cancels a thread's work, with all that it has asked of others. For the
// sender's own requests the command's answer is the only mail.
func stop(tx *store.Tx, o *post.Office, command store.Request) error {
	// A mail to several agents is a command to each, and may already be another's next request.
	all := slices.DeleteFunc(tx.ThreadWork(command.Thread), func(r store.Request) bool { return r.Mail == command.Mail })
	var agents, commands []string
	turns := map[int64]int64{}
	for _, r := range all {
		if r.Command == "" {
			agents = append(agents, r.Account)
		} else {
			commands = append(commands, "/"+r.Command)
		}
		turns[r.ID] = work.CancelTurn(tx, r, "stopped by "+command.Asker)
	}
	var improvement store.Improvement
	for _, r := range all {
		r, _ = tx.Request(r.ID)
		im, improves := tx.ImprovementFor(r)
		if r.Outcome() != store.StillOpen || !improves && !waitsElsewhere(tx, r, command) {
			continue
		}
		if improves && r.AnswerTo == command.AnswerTo && !post.HasRest(tx, command) {
			improvement = im // its ledger is the command's answer
			continue
		}
		if err := o.Abandon(tx, r, store.Cancelled, post.Cause{Turn: turns[r.ID], By: command.Asker}); err != nil {
			return err
		}
	}
	slices.Sort(agents)
	onBranch := slices.ContainsFunc(all, func(r store.Request) bool {
		lane, _ := tx.Lane(r.Lane)
		_, improves := tx.ImprovementFor(r)
		return lane.Thread != 0 && r.Command == "" && !improves
	})
	words := text("stopped", struct {
		Agents, Commands   []string
		OnBranch, PassedOn bool
	}{slices.Compact(agents), commands, onBranch, post.HasRest(tx, command)})
	var err error
	if improvement.Lane != "" {
		err = branch.AnswerStop(tx, o, improvement, command)
	} else {
		err = conclude(tx, o, command, words)
	}
	if err != nil {
		return err
	}
	command, _ = tx.Request(command.ID)
	for _, r := range all {
		var answer int64
		if r.AnswerTo == command.AnswerTo {
			answer = command.Answer
		}
		work.Close(tx, r, store.Cancelled, answer)
	}
	return nil
}

// waitsElsewhere reports whether a request's asker has to be told that it is
// stopped: they did not send the command, and are not being stopped themselves.
func waitsElsewhere(tx *store.Tx, r, command store.Request) bool {
	parent, _ := tx.Request(r.Parent)
	return r.Thread == command.Thread && parent.Thread != command.Thread && r.AnswerTo != command.AnswerTo
}

// newSession ends the session in which the agent would answer the sender here. A running turn finishes in it.
func newSession(tx *store.Tx, o *post.Office, command store.Request) error {
	account, _ := tx.Account(command.Account)
	if s, ok := tx.Session(command.Lane, store.SessionScope(account.Persona, command, command.Thread)); ok {
		tx.LoseSession(s.Lane, s.ID, command.Asker+" asked for a new session")
	}
	return conclude(tx, o, command, text("new", command))
}

// conclude answers a command. Any text below it becomes the agent's next request.
func conclude(tx *store.Tx, o *post.Office, command store.Request, words string) error {
	if !post.HasRest(tx, command) {
		return o.Answer(tx, command, store.Answered, words)
	}
	if err := o.Note(tx, command, words+"\n\n"+text("passed on", command)); err != nil {
		return err
	}
	return o.PassOn(tx, command)
}
