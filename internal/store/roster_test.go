package store

import (
	"fmt"
	"slices"
	"testing"
)

func TestAccountsAreReadInBatchesAndInPart(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts Options) {
		s := open(t, opts)
		change(t, s, func(tx *Tx) {
			for i := range 450 {
				tx.SaveAccount(&Account{Name: fmt.Sprintf("a%03d", i), Kind: Agent, Host: []string{"even", "odd"}[i%2]})
			}
			tx.SaveAccount(&Account{Name: "a", Kind: Agent, Host: "spare", Temporary: true})
		})
		got, err := Get(t.Context(), s, func(tx *Tx) string {
			first, agents := tx.BusiestAccounts(Agent, 2)
			_, ofAnyKind := tx.BusiestAccounts("", 2)
			return fmt.Sprintln(len(slices.Collect(tx.EachAccount())) == len(tx.Accounts()), len(slices.Collect(tx.AccountsOn("odd"))),
				len(first), first[0].Name, agents, ofAnyKind == len(tx.RosterNames()), tx.HasAgentOn("odd"), tx.HasAgentOn("spare"))
		})
		must(t, err)
		if want := "true 225 2 a000 450 true true false\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
