package status_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/admin/status"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/fake"
	"agenticmail/personas"
)

func TestMain(m *testing.M) { fake.Main(m) }

func TestAPauseLetsRunningTurnsEndAndStartsNoMore(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	first := d.Send("assistant", "One")
	running := d.NextTurn()
	fake.Do(d, status.Pause, admin.None{})
	d.Send("assistant", "Two")
	now := fake.Do(d, status.Get, admin.None{})
	fake.Equal(d, "paused", now.Paused, true)
	fake.Equal(d, "the queue", now.Queue, status.Queue{Running: 1, Pending: 1})
	running.Say("Done.")
	d.Answer(first)
	d.Until("the mail waits for the pause alone", func() bool { return strings.Contains(d.Inbox("assistant")[0].Reason, "paused") })
	fake.Do(d, status.Unpause, admin.None{})
	fake.Contains(d, "the next prompt", d.NextTurn().Prompt, "Two")
}

func TestAReloadOfABadFileKeepsTheSettings(t *testing.T) {
	d := fake.Start(t, fake.Options{Dispatcher: "max_hops = 5"})
	original, err := os.ReadFile(d.Home.ConfigFile())
	fake.Equal(d, "the error", err, nil)
	setHops := func(value string) {
		fake.Equal(d, "the error", os.WriteFile(d.Home.ConfigFile(), bytes.Replace(original, []byte("= 5"), []byte("= "+value), 1), 0o600), nil)
	}
	setHops("'many'")
	fake.Refused(d, status.Reload, admin.None{}, "max_hops")
	fake.Equal(d, "the hops after a refusal", d.Config.Get().Dispatcher.MaxHops, 5)
	setHops("7")
	fake.Do(d, status.Reload, admin.None{})
	fake.Equal(d, "the hops", d.Config.Get().Dispatcher.MaxHops, 7)
}

func TestASummaryListsTheBusiestAccountsAndCountsAllMail(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	for _, name := range []string{"idle", "one", "two", "working"} {
		d.Agent(personas.Persona{Name: name})
	}
	d.Send("working", "Work")
	d.NextTurn()
	fake.Do(d, status.Pause, admin.None{})
	for _, to := range []string{"one", "two", "two"} {
		d.Send(to, "Wait")
	}
	names := func(s status.Summary) string {
		return fmt.Sprint(admin.Each(s.Accounts, func(a accounts.Account) string { return a.Name }), " of ", s.AllAccounts)
	}
	few := fake.Do(d, status.GetSummary, status.SummaryQuery{Kind: store.Agent, Limit: 2})
	fake.Equal(d, "a few agents", names(few), "[working two] of 5")
	fake.Equal(d, "the queue", few.Queue, status.Queue{Running: 1, Pending: 3})
	fake.Equal(d, "all accounts", names(fake.Do(d, status.GetSummary, status.SummaryQuery{})), "[working two one assistant idle operator] of 6")
	fake.Refused(d, status.GetSummary, status.SummaryQuery{Limit: -1}, "from 1 to")
	fake.Refused(d, status.GetSummary, status.SummaryQuery{Kind: "robot"}, "not a kind")
}
