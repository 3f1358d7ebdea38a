package rules

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/admin/status"
	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/fake"
	"agenticmail/personas"
)

const (
	soonNoted = "ack_after = '50ms'\nsweep = '24h'\nbackoff = '1h'\n"
	visitor   = "pat@far.test"
)

// notes gives the texts of the notes that the operator has had.
func notes(d *fake.Daemon) (texts []string) {
	for _, m := range slices.Backward(d.Inbox(store.Operator)) {
		if m.Kind == email.KindNote {
			texts = append(texts, fake.Do(d, mails.Read, mails.Ref{UID: m.UID}).Text)
		}
	}
	return texts
}

// visit mails an agent as an outside sender, and gives a function that reads their replies.
func visit(t *testing.T, d *fake.Daemon, agent string) (replies func() []string) {
	raw := []byte("From: " + visitor + "\r\nTo: me+" + agent + "@near.test\r\nMessage-ID: <1@far.test>\r\nSubject: A visit\r\n\r\nHello\r\n")
	parsed, err := email.Parse(raw)
	must(t, err)
	var receipt post.Receipt
	d.Write(func(tx *store.Tx) (err error) {
		receipt, err = d.Office.Post(tx, post.Letter{Outside: &post.Proof{Authenticated: true}, Recipients: []string{agent}, Raw: raw, Mail: parsed})
		return err
	})
	return func() []string {
		return fake.Look(d, func(tx *store.Tx) (texts []string) {
			for _, m := range tx.ThreadMails(receipt.Mail.Thread) {
				if slices.Contains(m.To, visitor) {
					texts = append(texts, tx.Text(m.ID))
				}
			}
			return texts
		})
	}
}

func wantNoDetails(t *testing.T, what, text string) {
	t.Helper()
	if strings.ContainsAny(text, "`/") {
		t.Errorf("%s has a command or a path:\n%s", what, text)
	}
}

// inform gives an agent mail that wants no answer, and so gets no note.
func inform(d *fake.Daemon, agent string) {
	d.Write(func(tx *store.Tx) error {
		_, err := d.Office.Send(tx, post.Sender{Account: store.Operator}, email.Draft{To: post.Addresses(agent), Text: "News"}, post.Terms{NoAnswer: true})
		return err
	})
}

func changeAccount(d *fake.Daemon, name string, change func(*store.Account)) {
	d.Write(func(tx *store.Tx) error {
		account, _ := tx.Account(name)
		change(&account)
		tx.SaveAccount(&account)
		return nil
	})
}

func TestWaitingMailGetsOneNoteWithTheReason(t *testing.T) {
	failing := func(kind hosts.FailureKind) func(*fake.Daemon) {
		return func(d *fake.Daemon) {
			inform(d, "assistant")
			failNext(d, hosts.Failure{Kind: kind, Message: "see /var/log", Fix: "Run `login`."})
		}
	}
	running := func(agent string) func(*fake.Daemon) {
		return func(d *fake.Daemon) {
			inform(d, agent)
			d.NextTurn()
		}
	}
	for reason, c := range map[string]struct {
		advice  string
		arrange func(*fake.Daemon)
	}{
		"is stopped":      {"account resume wren", func(d *fake.Daemon) { changeAccount(d, "wren", func(a *store.Account) { a.Stopped = true }) }},
		"is unclaimed":    {"account set wren --host", func(d *fake.Daemon) { changeAccount(d, "wren", func(a *store.Account) { a.Host = "" }) }},
		"has paused":      {"agenticmail unpause", func(d *fake.Daemon) { fake.Do(d, status.Pause, admin.None{}) }},
		"wren is busy":    {"busy with turn 1", running("wren")},
		"machine is busy": {"max_concurrent", running("assistant")},
		"usage limit":     {"see /var/log", failing(hosts.Limited)},
		"fixed its setup": {"Run `login`", failing(hosts.Unavailable)},
	} {
		t.Run(reason, func(t *testing.T) {
			d := start(t, fake.Options{Config: closedMailbox(t), Dispatcher: soonNoted + "max_concurrent = 1"})
			d.Agent(personas.Persona{Name: "wren", Allow: []string{visitor}})
			c.arrange(d)
			first := d.Send("wren", "Hello")
			followUp(d, first, "And this")
			replies := visit(t, d, "wren")
			d.Until("the last sender has a note", func() bool { return len(replies()) > 0 })

			wantEqual(t, "notes to each", fmt.Sprint(len(notes(d)), len(replies())), "1 1")
			wantContains(t, "the operator's note", notes(d)[0], reason, c.advice)
			wantContains(t, "the outside sender's note", replies()[0], reason)
			wantNoDetails(t, "the outside sender's note", replies()[0])
		})
	}
}

func TestMoreWaitingMailThanOneWriteTakesIsAllNoted(t *testing.T) {
	d := start(t, fake.Options{Dispatcher: soonNoted})
	fake.Do(d, status.Pause, admin.None{})
	d.Write(func(tx *store.Tx) error {
		for i := range 120 {
			draft := email.Draft{To: post.Addresses("assistant"), Subject: fmt.Sprint("Matter ", i), Text: "Hello"}
			if _, err := d.Office.Send(tx, post.Sender{Account: store.Operator}, draft, post.Terms{}); err != nil {
				return err
			}
		}
		return nil
	})
	d.Until("each has a note", func() bool {
		return fake.Look(d, func(tx *store.Tx) int { return len(tx.Inbox(store.Search{Account: store.Operator, Limit: 200})) }) == 120
	})
}

func TestMailWaitsForASessionThatSomeoneHasOpen(t *testing.T) {
	d := start(t, fake.Options{Dispatcher: soonNoted})
	sent := d.Send("assistant", "Hello")
	for range 4 {
		failNext(d, hosts.Failure{Kind: hosts.SessionBusy, Message: "in use"})
		d.Until("the sender has a note", func() bool { return len(notes(d)) > 0 })
		age(d, "assistant", endBackoff)
	}
	d.NextTurn().Say("Free.")
	wantEqual(t, "the answer", d.Answer(sent).Text, "Free.")
	wantEqual(t, "notes", len(notes(d)), 1)
	wantContains(t, "the note", notes(d)[0], "session open")
}

func TestAFailuresDetailsGoToTheOperatorAndNotOutside(t *testing.T) {
	d := start(t, fake.Options{Config: closedMailbox(t)})
	broken := hosts.Failure{Kind: hosts.Rejected, Message: "no such file: /home/someone/key", Fix: "Run `login`."}
	for _, name := range []string{"wren", "helper"} {
		d.Agent(personas.Persona{Name: name, Allow: []string{visitor}})
	}
	replies := visit(t, d, "wren")
	turn := d.NextTurn()
	call(t, turn, "send_email", fake.Args{"to": "helper", "subject": "Help", "text": "Please"})
	helper := d.NextTurn()
	turn.Say("NO_REPLY")
	d.Until("wren waits for its helper", func() bool { return states(d, "wren") == "done" })
	helper.Fail(broken)

	turn = d.NextTurn()
	wantContains(t, "what the asking agent reads", turn.Prompt, "helper failed", "setup has a fault")
	wantNoDetails(t, "the helper's report", newest(d, "wren").Text)
	turn.Fail(broken)
	d.Idle()
	wantContains(t, "the report", replies()[0], "wren failed", "setup has a fault")
	wantNoDetails(t, "the report", replies()[0])
	wantEqual(t, "mails to the operator", len(d.Inbox(store.Operator)), 2)
	wantContains(t, "the operator's mail", newest(d, store.Operator).Text, broken.Message, broken.Fix, visitor, "agenticmail retry 3")
}

func TestAnOutsideSenderHearsOnceThatABudgetHoldsTheirMail(t *testing.T) {
	d := start(t, fake.Options{Config: closedMailbox(t)})
	d.Agent(personas.Persona{Name: "bob", DailyTokens: 100, Allow: []string{visitor}})
	d.Send("bob", "Spend it all")
	turn := d.NextTurn()
	turn.Spend(150)
	turn.Say("Spent")
	d.Idle()

	replies := visit(t, d, "bob")
	d.Write(func(tx *store.Tx) error {
		raw := []byte("From: " + visitor + "\r\nTo: me+bob@near.test\r\nMessage-ID: <2@far.test>\r\n\r\nI am away until Monday.\r\n")
		parsed, err := email.Parse(raw)
		if err == nil {
			_, err = d.Office.Post(tx, post.Letter{Outside: &post.Proof{Authenticated: true}, Recipients: []string{"bob"}, Raw: raw, Mail: parsed})
		}
		return err
	})
	if sent := fake.Look(d, func(tx *store.Tx) []store.Mail { return tx.SentTo(visitor, 10) }); len(sent) != 1 {
		t.Fatalf("the sender got %d mails, want 1", len(sent))
	}
	wantContains(t, "the note", replies()[0], "held until the operator lets it through")
	wantNoDetails(t, "the note", replies()[0])

	fake.Do(d, mails.Release, admin.Ref{ID: fake.Do(d, mails.ListHeld, admin.None{})[0].ID})
	d.NextTurn().Say("Welcome")
	d.Idle()
	wantContains(t, "the replies", strings.Join(replies(), "\n"), "Welcome")
}
