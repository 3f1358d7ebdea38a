package rules

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/fake"
	"agenticmail/personas"
)

// stored gives a mail that was sent as the store has it.
func stored(d *fake.Daemon, sent mails.Sent) store.Mail {
	return fake.Look(d, func(tx *store.Tx) store.Mail { return tx.MailsByMessageID(sent.MessageID)[0] })
}

// addTo mails more in the thread of one of the operator's own mails.
func addTo(d *fake.Daemon, sent mails.Sent, text string, files ...mails.File) mails.Sent {
	return fake.Do(d, mails.Send, mails.Draft{ReplyToMail: stored(d, sent).ID, Text: text, Attachments: files})
}

// addAs is addTo for another person.
func addAs(d *fake.Daemon, person string, sent mails.Sent, text string) {
	m := stored(d, sent)
	d.Write(func(tx *store.Tx) error {
		draft := d.Office.ReplyTo(tx, person, m, false)
		draft.To, draft.Text = post.Addresses(m.To...), text
		_, err := d.Office.Send(tx, post.Sender{Account: person}, draft, post.Terms{})
		return err
	})
}

func addPerson(d *fake.Daemon, name string) {
	fake.Do(d, accounts.Add, accounts.NewAccount{Persona: personas.Persona{Name: name}, Human: true})
}

func nextFollowUp(t *testing.T, turn *fake.Turn) hosts.FollowUp {
	t.Helper()
	f, ok := turn.NextFollowUp()
	if !ok {
		t.Fatal("the turn got no follow-up")
	}
	return f
}

func requestOf(d *fake.Daemon, sent mails.Sent) store.Request {
	return fake.Look(d, func(tx *store.Tx) store.Request {
		r, _ := tx.Request(sent.Deliveries[0].Request)
		return r
	})
}

var markPattern = regexp.MustCompile(`\[\w{8}\]`)

func TestAReplyJoinsTheRunningTurnAndOneAnswerClosesAll(t *testing.T) {
	d := start(t, fake.Options{})
	first, turn := d.Send("assistant", "Edit a.go"), d.NextTurn()
	second := addTo(d, first, "No, b.go", blankPNG(t, "shot.png", 8, 8))
	f, mark := nextFollowUp(t, turn), markPattern.FindString(turn.Prompt)
	wantContains(t, "the follow-up", f.Text, mark+" New mail, uid 2", mark+" From: operator@", "shot.png\" (picture 1 in this message)\nNo, b.go\n"+mark+" End of mail.")
	if len(f.Images) != 1 || filepath.Base(f.Images[0]) != "shot.png" {
		t.Fatalf("the images: %q", f.Images)
	}
	_, err := os.Stat(f.Images[0])
	must(t, err)
	wantEqual(t, "the reply before the host confirms it", d.Inbox("assistant")[0].Wake, store.Pending)
	turn.Deliver(f)
	third := addTo(d, first, "And c.go")
	turn.Deliver(nextFollowUp(t, turn))
	turn.Emit(hosts.Event{Kind: hosts.Finished, Outcome: &hosts.Outcome{Steering: &hosts.Steering{Earlier: []string{"Did b.", "NO_REPLY"}}, Text: "Did c."}})

	wantEqual(t, "the answer", d.Answer(third).Text, "Did b.\n\nDid c.")
	d.Idle()
	for _, sent := range []mails.Sent{first, second} {
		wantEqual(t, "an earlier mail's answer", requestOf(d, sent).Answer, requestOf(d, third).Answer)
	}
	wantEqual(t, "the turns", states(d, ""), "done")
	wantEqual(t, "the operator's mails", len(d.Inbox("operator")), 1)
}

func TestAReplyThatTheHostNeverConfirmsGetsTheNextTurn(t *testing.T) {
	d := start(t, fake.Options{})
	first, turn := d.Send("assistant", "One"), d.NextTurn()
	second := addTo(d, first, "Two")
	nextFollowUp(t, turn)
	turn.Say("Did one")
	next := d.NextTurn()
	wantEqual(t, "the times that it is shown", strings.Count(next.Prompt, "\nTwo\n"), 1)
	next.Say("Did two")
	wantEqual(t, "the answers", d.Answer(first).Text+", "+d.Answer(second).Text, "Did one, Did two")
}

func TestAnInterruptedTurnRepeatsOnlyTheRepliesThatItsSessionLacks(t *testing.T) {
	for name, interrupt := range map[string]func(*fake.Daemon, *fake.Turn){
		"restart": func(d *fake.Daemon, _ *fake.Turn) { d.Restart() },
		"stop": func(d *fake.Daemon, _ *fake.Turn) {
			fake.Do(d, accounts.Stop, admin.Named{Name: "assistant"})
			fake.Do(d, accounts.Resume, admin.Named{Name: "assistant"})
		},
		"crash after a step": func(_ *fake.Daemon, turn *fake.Turn) {
			turn.Emit(hosts.Event{Kind: hosts.Command, Text: "ls"})
			turn.Fail(hosts.Failure{Kind: hosts.Transient, Message: "killed"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := start(t, fake.Options{Dispatcher: "backoff = '0s'"})
			first, turn := d.Send("assistant", "One"), d.NextTurn()
			addTo(d, first, "Confirmed")
			turn.Deliver(nextFollowUp(t, turn))
			last := addTo(d, first, "Unconfirmed")
			nextFollowUp(t, turn)
			interrupt(d, turn)

			next := d.NextTurn()
			wantContains(t, "the prompt", next.Prompt, "uid 2, which you were shown", "\nUnconfirmed\n")
			wantEqual(t, "the repeats", strings.Count(next.Prompt, "Confirmed"), 0)
			next.Say("All done")
			d.Answer(last)
			d.Idle()
			wantEqual(t, "the operator's mails", len(d.Inbox("operator")), 1)
		})
	}
}

// historian is a host whose sessions all have one history.
type historian struct {
	hosts.Host
	hosts.Steerer
	saved *[]string
}

func (h historian) History(string) iter.Seq[string] { return slices.Values(*h.saved) }

func TestAfterAKillTheSavedHistorySaysWhichMailToRepeat(t *testing.T) {
	var saved []string
	d := start(t, fake.Options{Dispatcher: "backoff = '0s'", Host: func(h hosts.Host) hosts.Host { return historian{h, h.(hosts.Steerer), &saved} }})
	first, turn := d.Send("assistant", "[AAAAAAAA] New mail, uid 3, thread 1"), d.NextTurn()
	addTo(d, first, "Saved")
	addTo(d, first, "Lost")
	saved = []string{turn.Prompt, nextFollowUp(t, turn).Text}
	turn.Deliver(nextFollowUp(t, turn))
	turn.Fail(hosts.Failure{Kind: hosts.Transient, Message: "killed"})

	next := d.NextTurn()
	wantContains(t, "the prompt", next.Prompt, "uid 1, which you were shown", "uid 2, which you were shown", "\nLost\n")
	wantEqual(t, "the repeats", strings.Count(next.Prompt, "Saved"), 0)
}

func TestANewSessionIsShownAJoinedReplyAgain(t *testing.T) {
	d := start(t, fake.Options{})
	d.Send("assistant", "Begin a session")
	d.NextTurn().Say("Begun")
	first, turn := d.Send("assistant", "One"), d.NextTurn()
	addTo(d, first, "Two")
	turn.Deliver(nextFollowUp(t, turn))
	turn.Emit(hosts.Event{Kind: hosts.Command, Text: "ls"})
	turn.Fail(hosts.Failure{Kind: hosts.ContextFull, Message: "too long"})
	wantContains(t, "the prompt", d.NextTurn().Prompt, "\nOne\n", "\nTwo\n")
}

func TestAReplyThatArrivesAsTheTurnAnswersByToolGetsTheFinalMessage(t *testing.T) {
	d := start(t, fake.Options{})
	first, turn := d.Send("assistant", "One"), d.NextTurn()
	second := addTo(d, first, "Two")
	f := nextFollowUp(t, turn)
	call(t, turn, "reply_email", fake.Args{"uid": 1, "text": "Did one"})
	turn.Deliver(f)
	turn.Say("Did two")
	wantEqual(t, "the answers", d.Answer(first).Text+", "+d.Answer(second).Text, "Did one, Did two")
	wantEqual(t, "the turns", states(d, ""), "done")
}

func TestAJoinedReplyWaitsForTheHelpThatTheTurnHadAskedFor(t *testing.T) {
	d := start(t, fake.Options{})
	d.Agent(personas.Persona{Name: "bob"})
	first, turn := d.Send("assistant", "Get help"), d.NextTurn()
	call(t, turn, "send_email", fake.Args{"to": "bob", "subject": "Help", "text": "Please"})
	helper, second := d.NextTurn(), addTo(d, first, "Be brief")
	turn.Deliver(nextFollowUp(t, turn))
	turn.Say("NO_REPLY")
	<-turn.Stopped
	helper.Say("Here")
	d.NextTurn().Say("In brief")
	wantEqual(t, "the answer", d.Answer(second).Text, "In brief")
}

// Follow-ups are offered oldest first, so the last mail's coming first shows that no other was.
func TestOnlyTheSameAskersReplyInTheThreadJoins(t *testing.T) {
	d := start(t, fake.Options{})
	addPerson(d, "pat")
	first, turn := d.Send("assistant", "One"), d.NextTurn()
	d.Send("assistant", "Another thread")
	addAs(d, "pat", first, "Another asker")
	addTo(d, first, "/status")
	fake.Do(d, mails.Send, mails.Draft{ReplyToMail: stored(d, first).ID, Cc: []string{"pat"}, Text: "Other readers"})
	addTo(d, first, "This one")
	wantContains(t, "the first follow-up", nextFollowUp(t, turn).Text, "This one")
}

func TestAReplyPastTheBudgetIsHeldAndJoinsOnlyOnceReleased(t *testing.T) {
	d := start(t, fake.Options{})
	d.Agent(personas.Persona{Name: "bob", DailyTokens: 100})
	first, turn := d.Send("bob", "One"), d.NextTurn()
	turn.Spend(150)
	d.Until("the tokens are stored", func() bool {
		return fake.Look(d, func(tx *store.Tx) bool { stored, _ := tx.Turn(1); return stored.Tokens() > 0 })
	})
	wantEqual(t, "the wake", addTo(d, first, "Stays held").Deliveries[0].Wake, store.Held)
	released := addTo(d, first, "Released")
	for _, held := range fake.Do(d, mails.ListHeld, admin.None{}) {
		if held.MessageID == released.MessageID {
			fake.Do(d, mails.Release, admin.Ref{ID: held.ID})
		}
	}
	wantContains(t, "the first follow-up", nextFollowUp(t, turn).Text, "\nReleased\n")
}

func TestTurnsAreOneWayWhereSteeringIsOff(t *testing.T) {
	for i, config := range []string{"", "[hosts.fake]\nlive = false"} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			d := start(t, fake.Options{Config: config})
			d.Agent(personas.Persona{Name: "bob", NoSteer: config == ""})
			d.Send("bob", "One")
			wantEqual(t, "two-way", d.NextTurn().Live, false)
		})
	}
}
