package rules

import (
	"fmt"
	"testing"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/admin/status"
	"agenticmail/internal/admin/turns"
	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/settle"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/fake"
	"agenticmail/personas"
)

func TestTokensOfATurnThatDidNotSucceedHoldTheNextMail(t *testing.T) {
	for name, end := range map[string]func(*fake.Daemon, *fake.Turn){
		"timed out": func(_ *fake.Daemon, turn *fake.Turn) {
			turn.Fail(hosts.Failure{Kind: settle.Timeout, Message: "too slow"})
		},
		"cancelled": func(d *fake.Daemon, _ *fake.Turn) { fake.Do(d, turns.Cancel, turns.Ref{Turn: "1"}) },
	} {
		t.Run(name, func(t *testing.T) {
			d := start(t, fake.Options{})
			d.Agent(personas.Persona{Name: "bob", DailyTokens: 100})
			d.Send("bob", "One")
			turn, second := d.NextTurn(), d.Send("bob", "Two")
			turn.Spend(150)
			end(d, turn)
			d.Idle()
			held := fake.Do(d, mails.ListHeld, admin.None{})
			if len(held) != 1 {
				t.Fatalf("held: %v", held)
			}
			wantContains(t, "the reason", held[0].Reason, "daily_tokens")

			fake.Do(d, mails.Release, admin.Ref{ID: held[0].ID})
			d.NextTurn().Say("Done")
			wantEqual(t, "the answer", d.Answer(second).Text, "Done")
		})
	}
}

// Each agent mails the other installation afresh whenever an answer wakes it.
func TestTwoInstallationsCannotWakeEachOtherForEver(t *testing.T) {
	d := start(t, fake.Options{Config: closedMailbox(t), Dispatcher: "max_hops = 6"})
	d.Agent(personas.Persona{Name: "bob", Allow: []string{"far@far.test"}})
	d.Send("bob", "Ask them")
	var hops []int
	for len(fake.Do(d, mails.ListHeld, admin.None{})) == 0 && len(hops) < 10 {
		turn := d.NextTurn()
		call(t, turn, "send_email", fake.Args{"to": "far@far.test", "subject": "Again", "text": "Please"})
		turn.Say("NO_REPLY")
		d.Idle()
		d.Write(func(tx *store.Tx) error {
			queued := tx.OutgoingIn(store.Pending)
			asked, err := email.Parse(tx.Raw(queued[len(queued)-1].Mail))
			if err != nil {
				return err
			}
			hops = append(hops, asked.Marks.Hops)
			raw, _ := email.Compose(email.Draft{
				From: email.Address{Addr: "far@far.test"}, To: post.Addresses("me+bob@near.test"), InReplyTo: asked.MessageID, Text: "Here",
				Marks: email.Marks{Kind: email.KindAnswer, Hops: asked.Marks.Hops + 1},
			})
			answer, err := email.Parse(raw)
			if err == nil {
				_, err = d.Office.Post(tx, post.Letter{Outside: &post.Proof{Authenticated: true}, Recipients: []string{"bob"}, Raw: raw, Mail: answer})
			}
			return err
		})
	}
	wantEqual(t, "the hops of our mails", fmt.Sprint(hops), "[1 3 5 7]")
	wantContains(t, "why the answer is held", d.Inbox("bob")[0].Reason, "max_hops")
}

func TestOtherAgentsRunWhileASpentAgentsMailIsBeingHeld(t *testing.T) {
	d := start(t, fake.Options{})
	d.Agent(personas.Persona{Name: "bob", DailyTokens: 100})
	d.Send("bob", "One")
	turn := d.NextTurn()
	d.Send("assistant", "Go after bob, so that he is next")
	d.NextTurn().Say("Done")
	fake.Do(d, status.Pause, admin.None{})
	d.Send("bob", "Two")
	d.Send("assistant", "Go on")
	turn.Spend(150)
	turn.Say("Done")
	d.Until("both lanes are free", func() bool { return len(fake.Look(d, (*store.Tx).BusyTurns)) == 0 })

	fake.Do(d, status.Unpause, admin.None{})
	d.NextTurn().Say("Done")
	d.Idle()
	startedFirst := fake.Look(d, func(tx *store.Tx) bool {
		return !tx.Turns("assistant", 1)[0].StartedAt.After(tx.OpenDecisions(store.Window{Limit: 1})[0].OpenedAt)
	})
	wantEqual(t, "whether the turn started before any mail was held", startedFirst, true)
}

func TestMailThatIsAnsweredWhileABudgetHoldsItCannotBeReleasedAgain(t *testing.T) {
	d := start(t, fake.Options{})
	d.Agent(personas.Persona{Name: "bob", DailyTokens: 100})
	sent, turn := d.Send("bob", "Get help"), d.NextTurn()
	call(t, turn, "send_email", fake.Args{"to": "assistant", "subject": "Help", "text": "Please"})
	helper := d.NextTurn()
	turn.Spend(150)
	turn.Fail(hosts.Failure{Kind: hosts.Interrupted, Message: "it crashed"})
	d.Until("the mail is held", func() bool { return len(fake.Do(d, mails.ListHeld, admin.None{})) == 1 })

	helper.Say("Here")
	d.NextTurn().Say("Done")
	wantEqual(t, "the answer", d.Answer(sent).Text, "Done")
	wantEqual(t, "the held mails", len(fake.Do(d, mails.ListHeld, admin.None{})), 0)
}
