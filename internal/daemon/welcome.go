package daemon

import (
	"context"
	"slices"

	"agenticmail/internal/admin"
	"agenticmail/internal/store"
	"agenticmail/personas"
)

// Starter is the agent that a new store begins with.
const Starter = "assistant"

// welcome gives a new store its first accounts.
func (d *daemon) welcome(ctx context.Context) error {
	isNew := func(tx *store.Tx) bool {
		_, ok := tx.Account(store.Operator)
		return !ok
	}
	if first, err := store.Get(ctx, d.office.Store, isNew); !first {
		return err
	}
	starter, err := d.admin.Draft(admin.NewAccount{Persona: personas.Persona{Name: Starter, Host: bestHost(d.admin.Readiness(ctx))}})
	if err != nil {
		return err
	}
	return d.office.Store.Write(ctx, func(tx *store.Tx) error {
		if isNew(tx) { // another node may have been quicker
			tx.SaveAccount(&store.Account{Name: store.Operator, Kind: store.Person})
			tx.SaveAccount(&starter)
		}
		return nil
	})
}

// bestHost prefers a host that is signed in to one that is only installed.
func bestHost(hosts []admin.Host) string {
	for _, fit := range []func(admin.Host) bool{
		func(h admin.Host) bool { return h.Found && h.SignedIn },
		func(h admin.Host) bool { return h.Found },
	} {
		if i := slices.IndexFunc(hosts, fit); i >= 0 {
			return hosts[i].Name
		}
	}
	return ""
}
