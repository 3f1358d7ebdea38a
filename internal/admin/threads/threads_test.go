package threads_test

import (
	"context"
	"fmt"
	"testing"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/admin/threads"
	"agenticmail/internal/testkit/fake"
	"agenticmail/personas"
)

func TestMain(m *testing.M) { fake.Main(m) }

func TestAnOrderThatCannotBeCarriedOutSendsNothing(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	thread := d.Send("assistant", "Build it").Thread
	unasked := fake.Do(d, mails.Send, mails.Draft{To: []string{"assistant"}, Text: "A note", Wake: []string{}}).Thread
	fake.NotFound(d, threads.Stop, threads.Order{Thread: 99})
	fake.NotFound(d, threads.Stop, threads.Order{Thread: unasked, Account: "assistant"})
	fake.Refused(d, threads.Stop, threads.Order{Thread: thread, Account: "nobody"}, "no account")
	fake.Refused(d, threads.New, threads.Order{Thread: thread, Account: "operator"}, "not an agent")
	fake.Refused(d, threads.Status, threads.Order{Thread: thread, Text: "And this"}, "/status takes no text")
	fake.Refused(d, threads.Retry, threads.Order{Thread: thread, Text: "And this"}, "/retry takes no text")
	fake.Equal(d, "the agent's mails", len(d.Inbox("assistant")), 2)
}

func TestTheTargetIsTheAgentLastAskedAndNoCommandChangesIt(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	d.Agent(personas.Persona{Name: "vesper"})
	sent := d.Send("assistant", "Build it")
	d.NextTurn().Say("Built.")
	answer := d.Answer(sent)
	target := func() threads.Target { return fake.Do(d, threads.GetTarget, admin.ByID{ID: sent.Thread}) }
	seen := target()
	fake.Equal(d, "who is ordered by name", fake.Do(d, threads.Status, threads.Order{Thread: sent.Thread, Account: "Vesper"}).Account, "vesper")
	fake.Equal(d, "the target after a command", target(), threads.Target{Account: "assistant", Version: seen.Version})
	ctx, err := admin.Expect(t.Context(), d.Admin, threads.Version, fmt.Sprint(sent.Thread), seen.Version)
	fake.Equal(d, "the error while nothing more is asked", err, nil)

	fake.Do(d, mails.Send, mails.Draft{Reply: answer.UID, To: []string{"vesper"}, Text: "Check it"})
	_, err = threads.Stop(ctx, d.Admin, threads.Order{Thread: sent.Thread})
	fake.Equal(d, "the error afterwards", err, admin.ErrStale)
	fake.Equal(d, "who is ordered by default", fake.Do(d, threads.Status, threads.Order{Thread: sent.Thread}).Account, "vesper")
}

func TestAnOrderGivesItsOwnAnswerAndLeavesOtherMailUnread(t *testing.T) {
	for name, order := range map[string]func(context.Context, *admin.Admin, threads.Order) (threads.Result, error){"stop": threads.Stop, "new": threads.New} {
		for _, text := range []string{"", "Test it"} {
			t.Run(name+" "+text, func(t *testing.T) {
				d := fake.Start(t, fake.Options{})
				thread := d.Send("assistant", "Build it").Thread
				d.NextTurn().Say("Built.")
				d.Idle()
				result := fake.Do(d, order, threads.Order{Thread: thread, Text: text})
				inbox := d.Inbox("")
				fake.Equal(d, "which mails are seen", fmt.Sprint(admin.Each(inbox, func(m mails.Item) bool { return m.Seen })), "[true false]")
				fake.Equal(d, "the answer", result.Text, fake.Do(d, mails.Read, mails.Ref{UID: inbox[0].UID}).Text)
				if text != "" {
					fake.Contains(d, "the next prompt", d.NextTurn().Prompt, text)
				}
			})
		}
	}
}

func TestAnOrderHasOnlyItsCallersRights(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	ada := d.Person("ada")
	sent := fake.Do(d, mails.Send, mails.Draft{To: []string{"assistant"}, Cc: []string{"ada"}, Text: "Build it"})
	turn := d.NextTurn()
	fake.Contains(d, "the answer to one who has only a copy", fake.Do(d, fake.As(ada, threads.Stop), threads.Order{Thread: sent.Thread}).Text, "/stop")
	turn.Say("Built.")
	fake.Equal(d, "the work's answer", d.Answer(sent).Text, "Built.")
}
