package approvals_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/admin/approvals"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/post"
	"agenticmail/internal/testkit/fake"
	"agenticmail/personas"
)

func TestMain(m *testing.M) { fake.Main(m) }

// asking starts a turn whose mail to the agent "two" is held, since it has spent its wakes on another.
func asking(t *testing.T) (d *fake.Daemon, hold func(subject, text string) approvals.Approval) {
	d = fake.Start(t, fake.Options{Dispatcher: "max_wakes_per_origin = 1"})
	for _, name := range []string{"one", "two"} {
		d.Agent(personas.Persona{Name: name})
		fake.Do(d, accounts.Stop, admin.Named{Name: name})
	}
	d.Send("assistant", "Ask both")
	turn := d.NextTurn()
	send := func(to, subject, text string) {
		t.Helper()
		if _, err := turn.Tool("send_email", fake.Args{"to": to, "subject": subject, "text": text}); err != nil {
			t.Fatal(err)
		}
	}
	send("one", "Help", "Please.")
	return d, func(subject, text string) approvals.Approval {
		send("two", subject, text)
		all := fake.Do(d, approvals.List, admin.None{})
		return all[len(all)-1]
	}
}

func TestAListingCutsALongMailAndSaysSo(t *testing.T) {
	d, hold := asking(t)
	fake.Equal(d, "a short mail is listed whole", hold("Short", "Please.").Whole(), true)
	long := strings.Repeat("€", 3000) + " The end."
	listed := hold("Long", long)
	for _, m := range []approvals.Approval{listed, fake.Do(d, approvals.Page, admin.Place{}).Items[1], fake.Do(d, approvals.Listed, []string{listed.ID})[0]} {
		fake.Equal(d, "a long mail is listed whole", m.Whole(), false)
		fake.Equal(d, "the listed bytes", len(m.Mail.Text), 8190)
		fake.Equal(d, "the cut is between characters", utf8.ValidString(m.Mail.Text), true)
	}
	got := fake.Do(d, approvals.Get, admin.Ref{ID: listed.ID})
	fake.Equal(d, "it is shown whole", got.Whole() && strings.TrimSpace(got.Mail.Text) == long, true)
	fake.Equal(d, "for whom it is held", got.Mail.Recipient, "two")
}

func TestADecisionIsAnsweredOnceAndSaysByWhom(t *testing.T) {
	d, hold := asking(t)
	first, second := hold("First", "Please.").ID, hold("Second", "Please do.").ID
	ada := d.Person("ada")
	fake.Do(d, fake.As(ada, approvals.Deny), approvals.Denial{ID: first, Reason: "too dear"})
	fake.Refused(d, approvals.Approve, admin.Ref{ID: first}, "dropped by ada: too dear")
	left := fake.Do(d, approvals.Listed, []string{first, "99", second})
	fake.Equal(d, "those that still wait", fmt.Sprint(admin.Each(left, func(a approvals.Approval) string { return a.ID })), "["+second+"]")

	fake.Refused(d, approvals.Revise, approvals.Revision{ID: second, Text: "Shorter"}, "only a team's plan")
	fake.Do(d, approvals.Approve, admin.Ref{ID: second})
	fake.Refused(d, approvals.Deny, approvals.Denial{ID: second}, "released by the operator")
	for _, id := range []string{first, second, "99", ""} {
		fake.Fails(d, approvals.Get, admin.Ref{ID: id}, post.ErrNoDecision)
		fake.Fails(d, approvals.Approve, admin.Ref{ID: id}, post.ErrNoDecision)
	}
}

func TestOnlyGetShowsAllTheMailThatPassesTogether(t *testing.T) {
	d := fake.Start(t, fake.Options{Dispatcher: "backoff = '1ms'"})
	bob := admin.Named{Name: "bob"}
	d.Agent(personas.Persona{Name: bob.Name, DailyTokens: 100})
	fake.Do(d, accounts.Stop, bob)
	first := fake.Do(d, mails.Thread, admin.ByID{ID: d.Send(bob.Name, "Paint it").Thread})[0]
	fake.Do(d, mails.Send, mails.Draft{ReplyToMail: first.ID, To: []string{bob.Name}, Text: "In blue"})
	fake.Do(d, accounts.Resume, bob)
	turn := d.NextTurn()
	turn.Spend(150)
	turn.Fail(hosts.Failure{Kind: hosts.Transient, Message: "gone"})
	var listed []approvals.Approval
	d.Until("both mails are held", func() bool {
		listed = fake.Do(d, approvals.List, admin.None{})
		return len(listed) == 2
	})
	fake.Equal(d, "the listing is whole", listed[0].Whole(), false)
	got := fake.Do(d, approvals.Get, admin.Ref{ID: listed[0].ID})
	if !got.Whole() || len(got.Others) != 1 {
		t.Fatalf("the decision does not show the one other mail: %+v", got)
	}
	fake.Contains(d, "the other mail", got.Others[0].Text, "In blue")

	_, err := admin.Expect(t.Context(), d.Admin, approvals.Version, got.ID, listed[0].Version)
	fake.Equal(d, "the error at its own version", err, nil)
	_, err = admin.Expect(t.Context(), d.Admin, approvals.Version, got.ID, listed[1].Version)
	fake.Equal(d, "the error at another decision's", err, admin.ErrStale)
}
