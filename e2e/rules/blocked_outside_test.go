package rules

import (
	"fmt"
	"strings"
	"testing"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/approvals"
	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/fake"
	"agenticmail/personas"
)

// writeFromAfar posts a proved outside sender's mail to wren. All such mail is in one thread.
func writeFromAfar(d *fake.Daemon, from string, number int, text string) {
	raw := fmt.Appendf(nil, "From: %s\r\nTo: me+wren@near.test\r\nMessage-ID: <%d@far.test>\r\nReferences: <0@far.test>\r\nSubject: Book it\r\n\r\n%s\r\n", from, number, text)
	d.Write(func(tx *store.Tx) error {
		parsed, err := email.Parse(raw)
		if err == nil {
			_, err = d.Office.Post(tx, post.Letter{Outside: &post.Proof{Authenticated: true}, Recipients: []string{"wren"}, Raw: raw, Mail: parsed})
		}
		return err
	})
}

// queuedFor gives the texts of the mail that waits to leave for an address.
func queuedFor(d *fake.Daemon, address string) string {
	return fake.Look(d, func(tx *store.Tx) string {
		var texts []string
		for _, out := range tx.OutgoingIn(store.Pending) {
			if out.Recipient == address {
				texts = append(texts, tx.Text(out.Mail))
			}
		}
		return strings.Join(texts, "\n")
	})
}

func TestTheOperatorIsAskedForAccessWhereTheyWroteFrom(t *testing.T) {
	d := start(t, fake.Options{Config: "operator_email = 'boss@far.test'\n" + closedMailbox(t)})
	d.Agent(personas.Persona{Name: "wren"})
	writeFromAfar(d, "boss@far.test", 1, "Please.")
	askAccess(t, d, d.NextTurn(), fake.Args{"network": true})
	wantContains(t, "the operator's outside mail", queuedFor(d, "boss@far.test"), "The whole network", "Reply yes or no")
}

func TestAnOutsideSenderAnswersQuestionsButDecidesNoAccess(t *testing.T) {
	const ada, eve = "ada@far.test", "eve@far.test"
	d := start(t, fake.Options{Config: closedMailbox(t)})
	d.Agent(personas.Persona{Name: "wren", Allow: []string{ada, eve}})
	writeFromAfar(d, ada, 1, "Please.")
	decision := askAccess(t, d, d.NextTurn(), fake.Args{"network": true})
	wantContains(t, "the sender's note", queuedFor(d, ada), "has asked the operator")
	wantContains(t, "the operator's question", newest(d, "operator").FullText, "work that "+ada+" began")

	writeFromAfar(d, ada, 2, "yes")
	turn := d.NextTurn()
	wantEqual(t, "the network after the sender's yes", turn.Network, false)
	turn.Say("NO_REPLY")
	fake.Do(d, approvals.Approve, admin.Ref{ID: decision.ID})
	askSender(t, d.NextTurn(), "Which day?")
	d.Idle()
	wantContains(t, "the sender's mail", queuedFor(d, ada), "Which day?")

	writeFromAfar(d, eve, 3, "Sunday.")
	turn = d.NextTurn()
	wantContains(t, "the prompt for another sender", turn.Prompt, "New mail", "mailed to "+eve)
	wantEqual(t, "another sender's network", turn.Network, false)
	turn.Say("NO_REPLY")

	writeFromAfar(d, ada, 4, "Monday.")
	turn = d.NextTurn()
	wantContains(t, "the prompt for the reply", turn.Prompt, "An answer to your request", "Monday.")
	wantEqual(t, "the network after the reply", turn.Network, true)
}

func TestFromOutsideOnlyTheAskerSteersAndAStrangerHearsNothing(t *testing.T) {
	const ada, bea, eve = "ada@far.test", "bea@far.test", "eve@far.test"
	d := start(t, fake.Options{Config: closedMailbox(t)})
	d.Agent(personas.Persona{Name: "wren", Allow: []string{ada, bea}})
	writeFromAfar(d, ada, 1, "Please.")
	turn := d.NextTurn()
	writeFromAfar(d, eve, 2, "/stop")
	writeFromAfar(d, bea, 3, "/stop")
	writeFromAfar(d, ada, 4, "For Monday.")
	wantContains(t, "the follow-up", nextFollowUp(t, turn).Text, "For Monday.")
	wantEqual(t, "the stranger's mail", queuedFor(d, eve), "")
	wantContains(t, "the other sender's mail", queuedFor(d, bea), "Nothing was done")
	writeFromAfar(d, ada, 5, "/stop")
	<-turn.Stopped
	wantContains(t, "the asker's mail", queuedFor(d, ada), "Stopped the work of wren")
}
