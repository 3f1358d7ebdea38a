package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/grants"
	"agenticmail/internal/door/api"
	"agenticmail/internal/text/term"
)

func (a *app) grants() *cobra.Command {
	return a.withJSON(a.command("grants [THREAD]", "List the access that agents have been granted for a thread", 0, 1, func(ctx context.Context, args []string) (err error) {
		var query grants.Query
		if len(args) == 1 {
			if query.Thread, err = number("the thread's ID", args[0]); err != nil {
				return err
			}
		}
		return show(ctx, a, api.Grants, query, func(all []grants.Grant) {
			table(a, all, "No agent has been granted any access.", []string{"ID", "AGENT", "THREAD", "ACCESS"}, func(g grants.Grant) []string {
				return []string{g.ID, g.Account, itoa(g.Thread), term.Line(g.Access.String(), 0)}
			})
		})
	}))
}

func (a *app) revoke() *cobra.Command {
	return a.withJSON(a.command("revoke ID", "End a grant of access", 1, 1, func(ctx context.Context, args []string) error {
		return show(ctx, a, api.Revoke, admin.Ref{ID: args[0]}, func(g grants.Grant) {
			a.say("In thread %d, %s no longer has %s.", g.Thread, g.Account, term.Clean(g.Access.String()))
		})
	}))
}
