package post

import (
	"agenticmail/internal/email"
	"agenticmail/internal/store"
)

// Note sends a request's asker some words of the daemon's, which wake nobody.
func (o *Office) Note(tx *store.Tx, r store.Request, words string) error {
	if !r.Owed() {
		return nil
	}
	return o.respond(tx, response{request: r, text: words, askerOnly: true})
}

// AnswerWith is Answer for content that was rendered before the write.
func (o *Office) AnswerWith(tx *store.Tx, r store.Request, outcome store.Outcome, content *email.Content) error {
	return o.respond(tx, response{request: r, content: content, outcome: outcome, askerOnly: true})
}

// HandOver mails an agent the part of a command that needs a model. The agent
// begins by merging a commit into its branch, and answers the command's asker.
func (o *Office) HandOver(tx *store.Tx, command store.Request, commit, words string) error {
	m, _ := tx.Mail(command.Mail)
	d := o.ReplyTo(tx, DaemonName, m, false)
	d.To, d.Text = Addresses(command.Account), words
	_, err := o.Send(tx, Sender{}, d, Terms{onBehalfOf: &command, commit: commit})
	return err
}
