// Package grants lists and revokes the access that agents have been given for one thread.
package grants

import (
	"context"

	"agenticmail/internal/admin"
	"agenticmail/internal/settle"
	"agenticmail/internal/store"
)

// Grant is access that holds now.
type Grant struct {
	// ID is that of the decision which gave it.
	ID      string       `json:"id"`
	Account string       `json:"account"`
	Thread  int64        `json:"thread"`
	Reason  string       `json:"reason"`
	Access  store.Access `json:"access"`
}

func view(b store.Block) Grant { return Grant{b.Name(), b.Account, b.Thread, b.Text, b.Access} }

// Query picks one thread's grants or, for 0, all.
type Query struct {
	Thread int64 `json:"thread"`
}

// List lists the grants that hold, oldest first.
func List(ctx context.Context, a *admin.Admin, in Query) ([]Grant, error) {
	return admin.Read(ctx, a, func(tx *store.Tx) ([]Grant, error) { return admin.Each(tx.Grants(in.Thread), view), nil })
}

// Revoke ends a grant. A turn that has it is stopped, and runs again without it.
func Revoke(ctx context.Context, a *admin.Admin, in admin.Ref) (Grant, error) {
	return admin.Write(ctx, a, func(tx *store.Tx) (Grant, error) {
		d, named := tx.DecisionNamed(in.ID)
		b, _ := tx.BlockDecidedBy(d.ID)
		if !named || b.State != store.BlockGranted {
			return Grant{}, admin.NotFound("no grant with the id %q holds now: `agenticmail grants` lists those that do", in.ID)
		}
		return view(b), settle.Revoke(tx, a.Office, b)
	})
}
