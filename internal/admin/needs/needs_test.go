package needs_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/mailboxes"
	"agenticmail/internal/admin/needs"
	"agenticmail/internal/admin/status"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/fake"
)

func TestMain(m *testing.M) { fake.Main(m) }

func TestWhichFaultsOfTheStoreHostsAndMailboxesAreObstacles(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	ready := hosts.Readiness{Found: true, SignedIn: true}
	used, spare := admin.Host{Name: fake.HostName, Readiness: ready}, admin.Host{Name: "spare", Readiness: ready}
	missing := admin.Host{Name: "spare", Readiness: hosts.Readiness{Fix: "install it"}}
	waiting := admin.Host{Name: fake.HostName, Readiness: ready, Waiting: "at its limit"}
	for _, c := range []struct {
		name string
		now  status.Status
		want string
	}{
		{"a host that no agent uses", status.Status{Hosts: []admin.Host{used, missing}}, ""},
		{"a host that an agent uses", status.Status{Hosts: []admin.Host{waiting, spare}}, "fake is waiting: at its limit"},
		{"no host is ready", status.Status{Hosts: []admin.Host{missing}}, "spare is not installed: install it"},
		{"the store comes first", status.Status{Problem: "the disk is full", Hosts: []admin.Host{waiting}}, "No mail can be stored: the disk is full; fake is waiting: at its limit"},
		{"each mailbox is listed once", status.Status{Mailboxes: []mailboxes.Mailbox{
			{Address: "a@near.test"}, {Address: "b@near.test", SendFault: "refused"}, {Address: "c@near.test", Fault: "no login", SendFault: "refused"},
		}}, "b@near.test cannot send: refused; c@near.test cannot be read: no login"},
	} {
		got, err := needs.Given(t.Context(), d.Admin, c.now, admin.Place{})
		fake.Equal(d, c.name+": the error", err, nil)
		fake.Equal(d, c.name, strings.Join(admin.Each(got.Obstacles, func(n needs.Need) string { return n.Title + ": " + n.Detail }), "; "), c.want)
		fake.Equal(d, c.name+": nothing waits", got.None(), c.want == "")
	}
}

// failTeams stores teams that have failed, each for a long reason of many lines.
func failTeams(d *fake.Daemon, n int) {
	d.Write(func(tx *store.Tx) error {
		for i := range n {
			tx.SaveTeam(&store.Team{Name: fmt.Sprint("t", i), State: store.TeamFailed, EndedAt: tx.Now(), Reason: strings.Repeat("It broke.\n", 100)})
		}
		return nil
	})
}

func TestFailuresArePagedAndCountedAndKeptToALine(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	failTeams(d, admin.PageSize+1)
	first := fake.Do(d, needs.List, admin.Place{})
	fake.Equal(d, "nothing waits", first.None(), false)
	fake.Equal(d, "the count", first.FailureCount, admin.PageSize+1)
	rest := fake.Do(d, needs.List, admin.Place{After: first.Failures.Next}).Failures.Items
	fake.Equal(d, "the failures on the second page", len(rest), 1)
	fake.Equal(d, "the title", rest[0].Title, "The team t0 failed")
	if detail := rest[0].Detail; !strings.HasPrefix(detail, "It broke. It broke.") || utf8.RuneCountInString(detail) > 241 {
		t.Errorf("the detail is not one short line: %q", detail)
	}
	fake.Refused(d, needs.List, admin.Place{After: "nowhere"}, "not a place")
}

func TestADismissalTakesAllItsFailuresOrNone(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	failTeams(d, 2)
	id := fake.Do(d, needs.List, admin.Place{}).Failures.Items[0].ID
	left := func() int { return fake.Do(d, needs.List, admin.Place{}).FailureCount }
	fake.Refused(d, needs.Dismiss, needs.Dismissal{}, "from 1 to 30")
	fake.Refused(d, needs.Dismiss, needs.Dismissal{IDs: slices.Repeat([]string{id}, admin.PageSize+1)}, "from 1 to 30")
	fake.NotFound(d, needs.Dismiss, needs.Dismissal{IDs: []string{id, "turn-99"}})
	fake.Equal(d, "the failures after refusals", left(), 2)
	fake.Do(d, needs.Dismiss, needs.Dismissal{IDs: slices.Repeat([]string{id}, admin.PageSize)})
	fake.NotFound(d, needs.Dismiss, needs.Dismissal{IDs: []string{id}})
	fake.Equal(d, "the failures after a dismissal", left(), 1)
}
