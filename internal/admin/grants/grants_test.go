package grants_test

import (
	"fmt"
	"testing"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/approvals"
	"agenticmail/internal/admin/grants"
	"agenticmail/internal/testkit/fake"
	"agenticmail/personas"
)

func TestMain(m *testing.M) { fake.Main(m) }

// ask has a new agent ask for the network, and gives the decision.
func ask(t *testing.T, d *fake.Daemon, agent string) approvals.Approval {
	t.Helper()
	d.Agent(personas.Persona{Name: agent})
	d.Send(agent, "Build it")
	turn := d.NextTurn()
	if _, err := turn.Tool("request_access", fake.Args{"reason": "To fetch", "network": true}); err != nil {
		t.Fatal(err)
	}
	turn.Say("I have asked.")
	var open []approvals.Approval
	d.Until("the decision is open", func() bool {
		open = fake.Do(d, approvals.List, admin.None{})
		return len(open) > 0
	})
	return open[0]
}

func holders(d *fake.Daemon, thread int64) string {
	return fmt.Sprint(admin.Each(fake.Do(d, grants.List, grants.Query{Thread: thread}), func(g grants.Grant) string { return g.Account }))
}

func TestOnlyAccessThatWasGrantedIsListedOrRevoked(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	asked := admin.Ref{ID: ask(t, d, "one").ID}
	fake.Equal(d, "the holders while it is undecided", holders(d, 0), "[]")
	fake.NotFound(d, grants.Revoke, asked)
	fake.Do(d, approvals.Deny, approvals.Denial{ID: asked.ID})
	fake.Equal(d, "the holders after a no", holders(d, 0), "[]")
	fake.NotFound(d, grants.Revoke, asked)
}

func TestRevokingEndsTheNamedGrantAlone(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	var granted []approvals.Approval
	for _, agent := range []string{"one", "two"} {
		decision := ask(t, d, agent)
		fake.Do(d, approvals.Approve, admin.Ref{ID: decision.ID})
		d.NextTurn()
		granted = append(granted, decision)
	}
	fake.Equal(d, "all holders", holders(d, 0), "[one two]")
	fake.Equal(d, "the second thread's", holders(d, granted[1].Thread), "[two]")
	fake.Equal(d, "an unknown thread's", holders(d, 99), "[]")
	for _, id := range []string{"", "99", "other-1"} {
		fake.NotFound(d, grants.Revoke, admin.Ref{ID: id})
	}

	first := admin.Ref{ID: granted[0].ID}
	ended := fake.Do(d, grants.Revoke, first)
	fake.Equal(d, "what was revoked", fmt.Sprintln(ended.ID, ended.Reason, ended.Access.Network), first.ID+" To fetch true\n")
	fake.NotFound(d, grants.Revoke, first)
	fake.Equal(d, "the holders afterwards", holders(d, 0), "[two]")
}
