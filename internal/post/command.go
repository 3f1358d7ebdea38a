package post

import (
	"regexp"
	"slices"

	"agenticmail/internal/email"
	"agenticmail/internal/store"
)

// Command is something that the daemon does, with no model, when a person's
// mail to an agent begins with "/" and its name.
type Command struct {
	Name, Help string
	Right      Right
	// TakesCommit lets a commit's id follow the name.
	TakesCommit bool
	// Act runs in the write that accepts the mail, once the sender's right is
	// checked. It closes the request with Answer or, if the work is slow, leaves
	// it queued for a turn of its lane.
	Act func(tx *store.Tx, o *Office, r store.Request) error
}

// Right says who may use a command. Each right includes those before it.
type Right int

// The rights.
const (
	// Anyone is every sender whose mail is accepted.
	Anyone Right = iota
	// Askers have asked an agent for something in the thread.
	Askers
	Admins
)

func (o *Office) findCommand(name string) (Command, bool) {
	if i := slices.IndexFunc(o.Commands, func(c Command) bool { return c.Name == name }); i >= 0 {
		return o.Commands[i], true
	}
	return Command{}, false
}

var commitID = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

// IsCommit reports whether a word can follow a command as a commit's id.
func IsCommit(word string) bool { return commitID.MatchString(word) }

// encrypted stands in a command's place for mail that cannot be read. So the
// daemon answers it, with no turn, as soon as its sender is accepted.
const encrypted = "encrypted"

// command gives the command that the mail begins with, if a person wrote it.
func (p *posting) command() email.Command {
	if p.Mail.Encrypted {
		return email.Command{Name: encrypted}
	}
	if !p.byPerson() {
		return email.Command{}
	}
	if p.saysRetry() {
		return email.Command{Name: string(wordRetry)}
	}
	line, _ := email.ReadCommand(p.mail.Subject, p.text())
	if c, known := p.findCommand(line.Name); known && (line.Argument == "" || c.TakesCommit && IsCommit(line.Argument)) {
		return line
	}
	return email.Command{}
}

// HasRest reports whether a command's mail has text below the command.
func HasRest(tx *store.Tx, command store.Request) bool {
	line, _ := email.ReadCommand("", tx.Text(command.Mail))
	return line.Rest != ""
}

// actOnDelivery acts on a delivery that has just been queued, if it is a command or the reply to a question.
func (o *Office) actOnDelivery(tx *store.Tx, d store.Delivery) error {
	r, _ := tx.Request(d.Request)
	c, ok := o.findCommand(r.Command)
	switch {
	case d.Answer || r.State != store.RequestQueued:
		return nil
	case r.Command == encrypted:
		return o.Answer(tx, r, store.GaveUp, text("encrypted", nil))
	case !ok:
		o.takeReply(tx, r)
		return nil
	case o.rightOf(tx, r) < c.Right:
		return o.Answer(tx, r, store.GaveUp, text("forbidden", struct {
			Name  string
			Admin bool
		}{c.Name, c.Right == Admins}))
	default:
		return c.Act(tx, o, r)
	}
}

// ForAdmin reports whether a request's answer goes to an admin.
func (o *Office) ForAdmin(r store.Request) bool { return o.isAdmin(r.AnswerTo, r) }

// isAdmin reports whether an address in a request is proved to be an admin's.
func (o *Office) isAdmin(address string, r store.Request) bool {
	return r.Outsider == "" && (address == o.Address(store.Operator) || o.isOperatorEmail(address) || r.Person != "" && sameMailbox(address, r.Origin))
}

// rightOf is what a request's asker may do in its thread.
func (o *Office) rightOf(tx *store.Tx, r store.Request) Right {
	switch {
	case o.isAdmin(r.Asker, r):
		return Admins
	case slices.ContainsFunc(tx.ThreadAskers(r.Thread), func(asker string) bool { return sameMailbox(asker, r.Asker) || asker == r.Person }):
		return Askers
	default:
		return Anyone
	}
}

// Answer closes a command's request with the daemon's words, which go to its asker alone.
func (o *Office) Answer(tx *store.Tx, r store.Request, outcome store.Outcome, words string) error {
	return o.respond(tx, response{request: r, text: words, outcome: outcome, askerOnly: true})
}
