package rules

import (
	"testing"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/status"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/fake"
)

func TestTheCountsShowWhatWaitsForTheOperator(t *testing.T) {
	d := start(t, fake.Options{})
	d.Send("assistant", "Ask me.")
	turn := d.NextTurn()
	call(t, turn, "ask_sender", fake.Args{"question": "Which one?"})
	turn.Say("I have asked.")
	d.Send("assistant", "Fetch it.")
	turn = d.NextTurn()
	call(t, turn, "request_access", fake.Args{"reason": "To fetch it.", "network": true})
	turn.Say("I have asked.")
	d.Send("assistant", "Fail.")
	d.NextTurn().Fail(hosts.Failure{Kind: hosts.Rejected, Message: "no"})
	d.Idle()
	d.Send("assistant", "Wait.")
	d.NextTurn().Fail(hosts.Failure{Kind: hosts.Unavailable, Message: "not signed in"})

	var got status.Counts
	d.Until("the host waits", func() bool {
		got = fake.Do(d, status.GetCounts, admin.None{})
		return len(got.WaitingHosts) == 1 && got.Running == 0
	})
	if want := (store.Counts{Queued: 1, Decisions: 1, Questions: 1, Failed: 1, Unread: got.Unread}); got.Counts != want || got.Unread < 3 {
		t.Errorf("got %+v", got)
	}
	wantEqual(t, "unread mail, up to a limit", fake.Look(d, func(tx *store.Tx) int { return tx.Counts(2).Unread }), 2)
}
