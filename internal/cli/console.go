package cli

import (
	"context"
	"os/exec"
	"runtime"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin"
	"agenticmail/internal/api"
	"agenticmail/internal/term"
)

func (a *app) consoleCommands() []*cobra.Command {
	return []*cobra.Command{a.web(), a.usage(), a.token()}
}

func (a *app) web() *cobra.Command {
	var query admin.LinkQuery
	var printOnly, signOut bool
	cmd := a.withJSON(a.command("web", "Open the console in a browser", 0, 0, func(ctx context.Context, _ []string) error {
		if signOut {
			return show(ctx, a, api.SignOutAll, admin.None{}, func(admin.None) { a.say("Every browser is signed out.") })
		}
		return show(ctx, a, api.NewLink, query, func(link admin.Link) {
			if !printOnly {
				a.say("If no browser opens, follow this link. It works once, and expires %s.", term.Ago(link.ExpiresAt))
				openBrowser(link.URL)
			}
			a.say("%s", link.URL)
		})
	}))
	cmd.Flags().BoolVar(&printOnly, "print", false, "print the one-time sign-in link, and open nothing")
	cmd.Flags().StringVar(&query.Address, "address", "", "the `HOST[:PORT]` by which the browser reaches the daemon, if not the listener's own")
	cmd.Flags().BoolVar(&signOut, "sign-out", false, "sign every browser out")
	return cmd
}

// openBrowser does not wait, since xdg-open may last as long as the browser.
func openBrowser(url string) {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	_ = exec.Command(opener, url).Start() // the link is printed too
}

func (a *app) token() *cobra.Command {
	add := a.command("add NAME", "Make a token and print it, once", 1, 1, func(ctx context.Context, args []string) error {
		return show(ctx, a, api.AddToken, admin.Named{Name: args[0]}, func(t admin.Token) { a.say("%s", t.Secret) })
	})
	list := a.command("list", "List the tokens", 0, 0, func(ctx context.Context, _ []string) error {
		return show(ctx, a, api.Tokens, admin.None{}, func(tokens []admin.Token) {
			table(a, tokens, "There is no token: `agenticmail token add NAME` makes one.", []string{"NAME", "MADE", "LAST USED"}, func(t admin.Token) []string {
				return []string{t.Name, term.Ago(t.CreatedAt), term.Ago(t.UsedAt)}
			})
		})
	})
	remove := a.command("remove NAME", "Revoke a token", 1, 1, func(ctx context.Context, args []string) error {
		return show(ctx, a, api.RemoveToken, admin.Named{Name: args[0]}, func(admin.None) { a.say("Revoked.") })
	})
	return group("token", "Manage the tokens by which scripts use the HTTP API", a.withJSON(add), a.withJSON(list), remove)
}
