package store

import (
	"testing"
	"time"

	"agenticmail/hosts"
)

func TestMailWaitsOutAnOutageUntilItsModelRecovers(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts Options) {
		s := open(t, opts)
		wait := HostWait{Node: "n", Host: "h", Failure: hosts.Outage, Model: "big"}
		want := func(when string, ready bool, c Claimant, fn func(*Tx)) {
			t.Helper()
			c.Node, c.Hosts = wait.Node, []string{wait.Host}
			change(t, s, func(tx *Tx) {
				fn(tx)
				if got := len(tx.NextLanes(c, 1)) > 0; got != ready {
					t.Errorf("%s: ready = %v", when, got)
				}
			})
		}
		later := func(tx *Tx) { tx.DelayOutageMail("a_b", tx.Now().Add(time.Hour)) }
		want("in the outage", false, Claimant{}, func(tx *Tx) {
			d, turn := mailAgent(tx, "a_b"), Turn{Account: "a_b", Lane: "a_b", Node: wait.Node, Host: wait.Host, Model: wait.Model}
			tx.StartTurn(&turn, time.Hour)
			tx.EndTurn(turn, TurnFailed, hosts.Failure{Kind: hosts.Outage})
			tx.EndLease(turn)
			d.Turn, d.OutageSince = turn.ID, tx.Now()
			tx.MoveDelivery(d, Pending)
			tx.SaveHostWait(&wait)
			later(tx)
		})
		want("after another model's recovery", false, Claimant{}, func(tx *Tx) { tx.CountRecovery(HostWait{Node: "n", Host: "h"}, 1) })
		want("after its own", true, Claimant{Limited: []string{"a-b"}}, func(tx *Tx) { tx.CountRecovery(wait, 1) })
		want("when it fails again", false, Claimant{}, later)
		want("after one too many", false, Claimant{}, func(tx *Tx) { tx.CountRecovery(wait, 1) })
		want("when tried now", true, Claimant{}, func(tx *Tx) { tx.EndOutageDelays(wait) })
		want("at a limit", false, Claimant{Limited: []string{"a_b"}}, func(tx *Tx) {
			due := tx.Unnoted(tx.Now(), 0, 10)
			if len(due) != 1 || tx.NextUnnoted(time.UnixMilli(1)).IsZero() || len(tx.QueuedAccounts("h")) != 1 {
				t.Errorf("the requests that are due a note are %+v", due)
				return
			}
			tx.MarkHostNoted(due[0].ID)
			if noted, hostNoted := tx.Notes(due[0]); !noted || !hostNoted {
				t.Error("the note is not recorded")
			}
		})
	})
}
