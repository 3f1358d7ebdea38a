package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/credentials"
	"agenticmail/internal/door/api"
	"agenticmail/internal/text/term"
	"agenticmail/personas"
)

func (a *app) token() *cobra.Command {
	var wanted credentials.NewToken
	add := a.command("add NAME", "Make a token and print it, once", 1, 1, func(ctx context.Context, args []string) error {
		// A script's empty variable must not make a token with more power than was meant.
		if a.changed("as") && wanted.As == "" || a.changed("to") && wanted.To == "" || a.changed("expires") && wanted.Expires <= 0 {
			return usageError("--as and --to need a name, and --expires a time above zero, such as 720h")
		}
		wanted.Name = args[0]
		return show(ctx, a, api.AddToken, wanted, func(t credentials.Token) { a.say("%s", t.Secret) })
	})
	add.Flags().StringVar(&wanted.As, "as", "", "act for this `person`, with no more than their rights")
	add.Flags().StringVar(&wanted.To, "to", "", "only mail this `agent`, and read the answers")
	add.Flags().TextVar(&wanted.Expires, "expires", personas.Duration(0), "stop working after a `duration`, such as 720h")
	list := call(a, "list", "List the tokens", api.Tokens, func(tokens []credentials.Token) {
		table(a, tokens, "There is no token: `agenticmail token add NAME` makes one.", []string{"NAME", "MADE", "LAST USED", "AS", "TO", "EXPIRES"}, func(t credentials.Token) []string {
			return []string{t.Name, term.Ago(t.CreatedAt), term.Ago(t.UsedAt), t.As, cmp.Or(t.To, "-"), term.Ago(t.ExpiresAt)}
		})
	})
	remove := callNamed(a, "remove NAME", "Revoke a token", api.RemoveToken, func(admin.None) { a.say("Revoked.") })
	return group("token", "Manage the tokens by which scripts use the HTTP API", a.withJSON(add), a.withJSON(list), remove)
}
