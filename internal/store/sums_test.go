package store

import (
	"testing"
	"time"

	"agenticmail/hosts"
)

func TestSumsAndBoundedCountsAgreeOnEachEngine(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts Options) {
		used := hosts.Usage{InputTokens: 100, CachedTokens: 10, OutputTokens: 1, CostUSD: 0.5}
		change(t, open(t, opts), func(tx *Tx) {
			for _, name := range []string{"ada", "bob"} {
				mailAgent(tx, name)
				turn := Turn{Account: name, Lane: name}
				tx.StartTurn(&turn, time.Hour)
				tx.Spend(turn.ID, used)
			}
			tx.SaveTrigger(&Trigger{Name: "ci", Account: "ada"})
			tx.AddTriggerEvent("ci", []byte("one"))
			tx.AddTriggerEvent("ci", []byte("four"))

			if got := tx.UsageSince(tx.now); got != (hosts.Usage{InputTokens: 200, CachedTokens: 20, OutputTokens: 2, CostUSD: 1}) {
				t.Errorf("all have used %+v", got)
			}
			if ada, nobody := tx.TokensSince("ada", tx.now), tx.TokensBegunBy("eve", tx.now); ada != 101 || nobody != 0 {
				t.Errorf("the tokens are %d and %d, want 101 and 0", ada, nobody)
			}
			if count, size := tx.WaitingEvents("ci"); count != 2 || size != 7 {
				t.Errorf("%d events of %d bytes wait, want 2 of 7", count, size)
			}
			if one, all := tx.Counts(1).Queued, tx.Counts(9).Queued; one != 1 || all != 2 {
				t.Errorf("the counts are %d and %d, want 1 and 2", one, all)
			}
			if here, elsewhere := tx.CountUnheard(BridgeSession{Bridge: "ada"}, 9); here != 1 || elsewhere != 0 {
				t.Errorf("%d and %d mails are unheard, want 1 and 0", here, elsewhere)
			}
			if jobs, mails := tx.Jobs(0), tx.MailsAfter(0, 1, 9); len(jobs) != 0 || len(mails) != 1 {
				t.Errorf("there are %d jobs and %d later mails, want 0 and 1", len(jobs), len(mails))
			}
		})
	})
}
