package purges_test

import (
	"fmt"
	"testing"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/admin/notebooks"
	"agenticmail/internal/admin/purges"
	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/fake"
	"agenticmail/personas"
)

func TestMain(m *testing.M) { fake.Main(m) }

// note sends a mail that leaves no open work.
func note(d *fake.Daemon, to, text string) mails.Sent {
	return fake.Do(d, mails.Send, mails.Draft{To: []string{to}, Text: text, Wake: []string{}})
}

func TestAChoicePicksInExactlyOneWay(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	thread, hour := note(d, "assistant", "Keep this").Thread, personas.Duration(time.Hour)
	for _, c := range []purges.Choice{{}, {OlderThan: -hour}, {Thread: thread, OlderThan: hour}, {Thread: thread, Account: "assistant"}} {
		fake.Refused(d, purges.Purge, c, "exactly one")
	}
	fake.NotFound(d, purges.Purge, purges.Choice{Thread: 99})
	fake.Equal(d, "the mails left", len(d.Inbox("assistant")), 1)
}

func TestANameThatReachesNoAccountPurgesNothing(t *testing.T) {
	d := fake.Start(t, fake.Options{Config: "operator_email = 'me@far.test'"})
	note(d, "assistant", "Keep this")
	d.Write(func(tx *store.Tx) error { // the daemon's own mail has no account
		_, err := d.Office.Send(tx, post.Sender{}, email.Draft{To: post.Addresses(store.Operator), Text: "News"}, post.Terms{})
		return err
	})
	for _, name := range []string{"nobody", "assistant@far.test", "me@far.test", "@localhost", " "} {
		fake.Refused(d, purges.Purge, purges.Choice{Account: name}, "no account")
	}
	fake.Equal(d, "the agent's mails", len(d.Inbox("assistant")), 1)
	fake.Equal(d, "the operator's mails", len(d.Inbox(store.Operator)), 1)
}

func TestAPurgeOfAnAccountTakesWhatItsPreviewShowsAndSparesOpenWork(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	for i := range 11 {
		note(d, "assistant", fmt.Sprint("Note ", i))
	}
	open := d.Send("assistant", "Still open")
	d.NextTurn()
	fake.Do(d, notebooks.Save, notebooks.Change{Ref: notebooks.Ref{Name: "assistant"}, Title: "style", Text: "Be brief."})
	choice := purges.Choice{Account: " Assistant@localhost "}
	counts := func(s purges.Summary) string {
		return fmt.Sprintf("%d mails, %d subjects, %d notes, kept %v", s.Mails, len(s.Subjects), s.Notes, s.Kept)
	}
	want := fmt.Sprintf("11 mails, 10 subjects, 1 notes, kept [%d]", open.Thread)
	fake.Equal(d, "the preview", counts(fake.Do(d, purges.Preview, choice)), want)
	fake.Equal(d, "the purge", counts(fake.Do(d, purges.Purge, choice)), want)
	fake.Equal(d, "a second purge", counts(fake.Do(d, purges.Purge, choice)), fmt.Sprintf("0 mails, 0 subjects, 0 notes, kept [%d]", open.Thread))
}

func TestARemovedAccountsMailCanBePurged(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	ada := d.Person("ada")
	fake.Do(d, fake.As(ada, mails.Send), mails.Draft{To: []string{store.Operator}, Text: "Goodbye"})
	fake.Do(d, accounts.Remove, admin.Named{Name: "ada"})
	fake.Equal(d, "the mails purged", fake.Do(d, purges.Purge, purges.Choice{Account: "ada"}).Mails, 1)
	fake.Refused(d, purges.Purge, purges.Choice{Account: "ada"}, "no account")
}

func TestAnAgeIsCountedFromThePreview(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	note(d, "assistant", "Old")
	choice := purges.Choice{OlderThan: personas.Duration(time.Hour)}
	fake.Equal(d, "the mails that are an hour old", fake.Do(d, purges.Purge, choice).Mails, 0)
	choice.AsOf = time.Now().Add(2 * time.Hour)
	fake.Equal(d, "those that are so in two hours", fake.Do(d, purges.Preview, choice).Mails, 1)
}

func TestAnAccountThatCannotBeRemovedKeepsItsMail(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	note(d, "assistant", "Keep this")
	fake.Refused(d, purges.DeleteAgent, admin.Named{Name: store.Operator}, "cannot be removed")
	fake.Equal(d, "the mails left", fake.Do(d, purges.Preview, purges.Choice{Account: store.Operator}).Mails, 1)
}
