package mails_test

import (
	"fmt"
	"strings"
	"testing"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/testkit/fake"
	"agenticmail/personas"
)

func TestMain(m *testing.M) { fake.Main(m) }

func TestAMailIsReadWithItsFilesAndRepliedToInItsThread(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	sent := fake.Do(d, mails.Send, mails.Draft{To: []string{"assistant"}, Text: "Read the plan", Attachments: []mails.File{{Name: "plan.txt", Data: []byte("Step one.")}}})
	fake.Equal(d, "the subject", sent.Subject, "Read the plan")
	fake.Equal(d, "the files", fmt.Sprintf("%s", fake.Do(d, mails.Attachments, mails.Ref{Account: "assistant", UID: 1})), "[{plan.txt Step one.}]")
	d.NextTurn().Say("It is short.")
	d.Idle()
	fake.Equal(d, "seen before it is read", d.Inbox("")[0].Seen, false)
	answer := d.Answer(sent)
	fake.Equal(d, "seen after it is read", d.Inbox("")[0].Seen, true)
	fake.Equal(d, "who gets the reply", fmt.Sprint(d.Reply(answer, "Thanks").To), "[assistant@localhost]")
	texts := admin.Each(fake.Do(d, mails.Thread, admin.ByID{ID: sent.Thread}), func(m mails.ThreadMail) string { return m.Text })
	fake.Equal(d, "the thread", strings.Join(texts, "|"), "Read the plan|It is short.|Thanks")
}

func TestWhatDoesNotExistIsRefusedAndNothingIsSent(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	fake.NotFound(d, mails.Read, mails.Ref{UID: 9})
	fake.NotFound(d, mails.Attachments, mails.Ref{UID: 9})
	fake.NotFound(d, mails.Thread, admin.ByID{ID: 9})
	fake.NotFound(d, mails.Askers, admin.ByID{ID: 9})
	fake.NotFound(d, mails.Send, mails.Draft{Reply: 9, Text: "Hello"})
	fake.NotFound(d, mails.Send, mails.Draft{ReplyToMail: 9, Text: "Hello"})
	fake.Refused(d, mails.Inbox, mails.InboxQuery{Account: "nobody"}, "nobody")
	fake.Refused(d, mails.Send, mails.Draft{To: []string{"assistant", "nobody"}, Text: "Hello"}, "nobody")
	fake.Refused(d, mails.Send, mails.Draft{To: []string{"assistant"}, Text: " "}, "empty")
	fake.Equal(d, "mails delivered", len(d.Inbox("assistant")), 0)
}

func TestThreadsAreSearchedAndPaged(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	for i := range admin.PageSize + 1 {
		fake.Do(d, mails.Send, mails.Draft{To: []string{"assistant"}, Text: fmt.Sprintf("Apple number%02d", i), Wake: []string{}})
	}
	for query, want := range map[mails.ThreadsQuery]string{
		{}: "30 true", {Place: admin.Place{Page: 2}}: "1 false", {Place: admin.Place{Page: 3}}: "0 false", {Search: "number07 APPLE"}: "1 false", {Search: "apple pear"}: "0 false",
	} {
		page := fake.Do(d, mails.Threads, query)
		fake.Equal(d, fmt.Sprintf("the size of %+v, and whether there is more", query), fmt.Sprint(len(page.Items), page.More), want)
	}
}

func TestHeldMailIsListedUntilItIsReleased(t *testing.T) {
	d := fake.Start(t, fake.Options{Dispatcher: "max_wakes_per_origin = 1"})
	d.Agent(personas.Persona{Name: "one"})
	d.Agent(personas.Persona{Name: "two"})
	fake.Do(d, accounts.Stop, admin.Named{Name: "one"})
	sent := d.Send("assistant", "Ask both")
	turn := d.NextTurn()
	for _, to := range []string{"one", "two"} {
		if _, err := turn.Tool("send_email", fake.Args{"to": to, "subject": "Help", "text": "Please."}); err != nil {
			t.Fatal(err)
		}
	}
	asked := fake.Do(d, mails.Askers, admin.ByID{ID: sent.Thread})[0].Asked[0].Asked
	fake.Equal(d, "who was asked", fmt.Sprint(admin.Each(asked, func(a mails.Asker) string { return a.Address + ":" + a.State })), "[one@localhost:pending two@localhost:held]")
	held := fake.Do(d, mails.ListHeld, admin.None{})[0]
	fake.Equal(d, "whose mail is held", held.Account, "two")
	fake.Do(d, mails.Release, admin.Ref{ID: held.ID})
	fake.Contains(d, "the next turn's instructions", d.NextTurn().Instructions, "You are two")
	fake.Equal(d, "held mails left", len(fake.Do(d, mails.ListHeld, admin.None{})), 0)
}
