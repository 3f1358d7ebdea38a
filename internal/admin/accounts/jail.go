package accounts

import (
	"context"
	"fmt"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/store"
)

// checkJail refuses an agent that would need a sandbox which does not start here,
// on a host that can do nothing without it. An agent whose host and access stay the same passes.
func checkJail(ctx context.Context, a *admin.Admin, account, former store.Account) error {
	unchanged := account.Host == former.Host && account.Persona.Access == former.Persona.Access
	if unchanged || !a.NeedsNetwork(account.Host) || account.Persona.Access == hosts.Full || !a.RunsHere(account.Host) {
		return nil
	}
	if err := a.Hosts[account.Host].Sandbox(ctx); err != nil {
		return fmt.Errorf("%w. Fix that, or give --access full", err)
	}
	return nil
}
