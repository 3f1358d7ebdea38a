package rules

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/admin/purges"
	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/fake"
	"agenticmail/personas"
)

// secret is short enough to be one term of the search index.
const secret = "zqxjkvwy"

// filesWith names the files in the home that hold a text.
func filesWith(t *testing.T, d *fake.Daemon, text string) string {
	t.Helper()
	var names []string
	must(t, filepath.WalkDir(string(d.Home), func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() {
			if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) {
				names = append(names, e.Name())
			}
		}
		return nil
	}))
	return strings.Join(names, " ")
}

func found(d *fake.Daemon, words string) []mails.Found {
	return fake.Do(d, mails.Search, mails.SearchQuery{Words: words})
}

func TestAPurgeLeavesTheWordsNowhere(t *testing.T) {
	d := start(t, fake.Options{})
	d.Agent(personas.Persona{Name: "helper"})
	kept := d.Send("assistant", "Keep this.")
	d.NextTurn().Say("Kept.")
	d.Answer(kept)

	sent := fake.Do(d, mails.Send, mails.Draft{
		To: []string{"assistant"}, Subject: "About " + secret, Text: strings.Repeat("The word is "+secret+".\n", 20_000),
		Attachments: []mails.File{{Name: "key.txt", Data: []byte(secret)}},
	})
	turn := d.NextTurn()
	turn.Emit(hosts.Event{Kind: hosts.Output, Text: secret})
	call(t, turn, "send_email", fake.Args{"to": "helper", "subject": "Help", "text": "What is " + secret + "?"})
	turn.Say("I have asked about " + secret)
	fake.Refused(d, purges.Purge, purges.Choice{Thread: sent.Thread}, "has open work")
	d.NextTurn().Say(secret + " is a word.")
	d.NextTurn().Say("So " + secret + " is a word.")
	d.Answer(sent)
	must(t, d.Store.FillIndex(t.Context()))
	wantContains(t, "the snippet", found(d, "XJKV")[0].Snippet, secret)
	wantContains(t, "the files", filesWith(t, d, secret), "key.txt")

	plan := fake.Do(d, purges.Preview, purges.Choice{Thread: sent.Thread})
	wantEqual(t, "who starts anew", strings.Join(plan.Agents, " "), "assistant helper")
	done := fake.Do(d, purges.Purge, purges.Choice{Thread: sent.Thread, AsOf: plan.AsOf})
	wantEqual(t, "what is left", done.Left, store.Leftovers{})
	wantEqual(t, "the files with the word", filesWith(t, d, secret[1:]), "")
	wantEqual(t, "the threads with the word", len(found(d, secret)), 0)
	wantEqual(t, "the other thread", len(found(d, "keep")), 1)
	wantEqual(t, "the inbox", len(d.Inbox("operator")), 1)
	fake.NotFound(d, purges.Purge, purges.Choice{Thread: sent.Thread})

	d.Send("assistant", "Again.")
	turn = d.NextTurn()
	wantEqual(t, "the session", turn.Session, "")
	turn.Say("Anew.")
}

func TestAPurgeTakesTheQuestionsAndNoticesThatQuoteTheMail(t *testing.T) {
	d := start(t, fake.Options{Config: closedMailbox(t)})
	sent := d.Send("assistant", "Go.")
	turn := d.NextTurn()
	call(t, turn, "send_email", fake.Args{"to": "eve@far.test", "subject": secret, "text": secret})
	turn.Fail(hosts.Failure{Kind: hosts.Rejected, Message: "cannot read " + secret})
	d.Answer(sent)
	d.Idle()
	held := fake.Do(d, mails.ListHeld, admin.None{})[0]
	fake.Refused(d, purges.Purge, purges.Choice{Thread: held.Thread}, "has open work")
	fake.Do(d, mails.Drop, admin.Ref{ID: held.ID})
	fake.Do(d, purges.Purge, purges.Choice{Thread: sent.Thread})
	wantEqual(t, "the files with the word", filesWith(t, d, secret), "")
}

func TestAPurgeTakesTheNoticeOfMailThatWasNotDelivered(t *testing.T) {
	d := start(t, fake.Options{Config: closedMailbox(t)})
	sent := d.Send("assistant", "Go.")
	turn := d.NextTurn()
	call(t, turn, "send_email", fake.Args{"to": "eve@far.test", "subject": secret, "text": "Hello."})
	turn.Say("Sent.")
	d.Answer(sent)
	d.Write(func(tx *store.Tx) error {
		err := d.Office.Decide(tx, tx.OpenDecisionsOn(tx.OutgoingIn(store.Held)[0].Mail)[0], post.Ruling{Yes: true})
		return errors.Join(err, d.Office.GiveUpOn(tx, tx.OutgoingIn(store.Pending)[0], "no such user"))
	})
	d.Idle()
	fake.Do(d, purges.Purge, purges.Choice{Thread: sent.Thread})
	wantEqual(t, "the files with the word", filesWith(t, d, secret), "")
}

func TestAnEndedTeamAndItsReportArePurgedTogether(t *testing.T) {
	for _, words := range []string{"A task.", "A report"} {
		t.Run(words, func(t *testing.T) {
			d := start(t, fake.Options{})
			sent := d.Send("assistant", "A task.")
			d.NextTurn().Say("Done.")
			d.Answer(sent)
			d.Write(func(tx *store.Tx) error {
				team := store.Team{Name: "t", State: store.TeamDone, EndedAt: tx.Now(), Report: "A report on " + secret}
				tx.SaveTeam(&team)
				tx.SaveTeamTask(&store.TeamTask{Team: team.Name, Request: sent.Deliveries[0].Request})
				return d.Office.Tell(tx, store.Notice{Once: "ended", Kind: store.NoticeTeam, Subject: "Team t is done", Text: team.Report})
			})
			d.Write(func(tx *store.Tx) error {
				told, _ := tx.NoticeIn(sent.Thread + 1)
				tx.SaveNotification(&store.Notification{Target: "phone", Topic: secret, Notice: told.ID, Unsent: 1, NotBefore: tx.Now()})
				return nil
			})
			d.Idle()
			fake.Do(d, purges.Purge, purges.Choice{Thread: found(d, words)[0].Thread})
			wantEqual(t, "the files with the word", filesWith(t, d, secret), "")
		})
	}
}

func TestAPurgedMailThatComesAgainDoesNotRun(t *testing.T) {
	d := start(t, fake.Options{})
	submit := func(text string) (receipt post.Receipt) {
		raw := []byte("From: operator@localhost\r\nTo: assistant@localhost\r\nMessage-ID: <one@client>\r\n\r\n" + text)
		m, err := email.Parse(raw)
		must(t, err)
		d.Write(func(tx *store.Tx) (err error) {
			receipt, err = d.Office.Post(tx, post.Letter{From: post.Sender{Account: "operator"}, Recipients: []string{"assistant"}, Raw: raw, Mail: m})
			return err
		})
		return receipt
	}
	first := submit("Deploy.")
	d.NextTurn().Say("Done.")
	d.Idle()
	fake.Do(d, purges.Purge, purges.Choice{Thread: first.Mail.Thread})
	wantEqual(t, "the repeat's deliveries", len(submit("Deploy.").Deliveries), 0)
	wantEqual(t, "another mail's under the same id", len(submit("Roll back.").Deliveries), 1)
}

func TestAPurgeDeletesNoMailThatItHasNotShown(t *testing.T) {
	d := start(t, fake.Options{})
	sent := d.Send("assistant", "One.")
	d.NextTurn().Say("Done.")
	answer := d.Answer(sent)
	plan := fake.Do(d, purges.Preview, purges.Choice{Account: "Assistant"})
	d.Until("the clock has moved", func() bool { return time.Since(plan.AsOf) > 2*time.Millisecond })
	sent = d.Reply(answer, "Two.")
	d.NextTurn().Say("Done.")
	d.Answer(sent)
	fake.Refused(d, purges.Purge, purges.Choice{Account: "assistant", AsOf: plan.AsOf}, "more mail has come")
	fake.Refused(d, purges.Purge, purges.Choice{Account: "assistant", Thread: sent.Thread}, "exactly one")
	fake.Refused(d, purges.Purge, purges.Choice{Account: "nobody"}, "no account")
	wantEqual(t, "the mails", fake.Do(d, purges.Purge, purges.Choice{Account: "assistant"}).Mails, 4)
}

func TestKeepMailSparesOpenWork(t *testing.T) {
	d := start(t, fake.Options{Dispatcher: "keep_mail = '1s'"})
	d.Agent(personas.Persona{Name: "slow"})
	d.Send("slow", "Still open.")
	open := d.NextTurn()
	d.Send("assistant", secret)
	d.NextTurn().Say("Done.")
	d.Until("the answered mail has expired", func() bool { return filesWith(t, d, secret) == "" })
	wantEqual(t, "the open thread", len(found(d, "still open")), 1)
	open.Say("Done.")
}

func TestDeletingAnAgentDeletesItsMailAndTellsWhoWaited(t *testing.T) {
	d := start(t, fake.Options{})
	d.Agent(personas.Persona{Name: "vesper"})
	d.Send("assistant", "Ask vesper.")
	asker := d.NextTurn()
	call(t, asker, "send_email", fake.Args{"to": "vesper", "subject": "Help", "text": secret})
	d.NextTurn().Emit(hosts.Event{Kind: hosts.Output, Text: secret})
	asker.Say("Asked.")
	deleted := make(chan error)
	go func() {
		_, err := purges.DeleteAgent(t.Context(), d.Admin, admin.Named{Name: "vesper"})
		deleted <- err
	}()
	asker = d.NextTurn()
	wantContains(t, "the asker's prompt", asker.Prompt, "vesper was removed")
	asker.Say("It has gone.")
	must(t, <-deleted)
	wantEqual(t, "the files with the word", filesWith(t, d, secret), "")
	wantEqual(t, "the operator's own mail", len(found(d, "Ask vesper.")), 1)
}
