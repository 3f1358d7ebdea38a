package daemon

import (
	"context"

	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/admin/status"
	"agenticmail/internal/store"
	"agenticmail/personas"
)

// makeFirstAccounts gives a new store its first accounts.
func (d *daemon) makeFirstAccounts(ctx context.Context) error {
	isNew := func(tx *store.Tx) bool {
		_, ok := tx.Account(store.Operator)
		return !ok
	}
	if first, err := store.Get(ctx, d.store, isNew); !first {
		return err
	}
	starter, err := accounts.Draft(d.admin, accounts.NewAccount{Persona: personas.Persona{Name: status.Starter, Host: d.admin.BestHost(ctx)}})
	if err != nil {
		return err
	}
	return d.store.Apply(ctx, func(tx *store.Tx) {
		if isNew(tx) { // another node may have been quicker
			tx.SaveAccount(&store.Account{Name: store.Operator, Kind: store.Person})
			tx.SaveAccount(&starter)
		}
	})
}
