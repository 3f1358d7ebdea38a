package cli

import (
	"context"
	"os/exec"
	"runtime"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/credentials"
	"agenticmail/internal/door/api"
	"agenticmail/internal/text/term"
)

func (a *app) web() *cobra.Command {
	var query credentials.LinkQuery
	var printOnly, signOut bool
	cmd := a.withJSON(a.command("web", "Open the console in a browser", 0, 0, func(ctx context.Context, _ []string) error {
		if signOut {
			return show(ctx, a, api.SignOutAll, admin.None{}, func(admin.None) { a.say("Every browser is signed out.") })
		}
		if a.changed("as") && query.As == "" { // the link would be the operator's
			return usageError("--as needs a person's name")
		}
		return show(ctx, a, api.NewLink, query, func(link credentials.Link) {
			switch {
			case printOnly:
			case query.As != "": // opening it here would use it up, and sign this browser in as them
				a.say("Give %s this link. It works once, and expires %s.", line(query.As), term.Ago(link.ExpiresAt))
			default:
				a.say("If no browser opens, follow this link. It works once, and expires %s.", term.Ago(link.ExpiresAt))
				openBrowser(link.URL)
			}
			a.say("%s", link.URL)
		})
	}))
	cmd.Flags().BoolVar(&printOnly, "print", false, "print the one-time sign-in link, and open nothing")
	cmd.Flags().StringVar(&query.Address, "address", "", "the `HOST[:PORT]` by which the browser reaches the daemon, if not the listener's own")
	cmd.Flags().StringVar(&query.As, "as", "", "print a link that signs in this `person`, and open nothing")
	cmd.Flags().BoolVar(&signOut, "sign-out", false, "sign every browser out")
	cmd.MarkFlagsMutuallyExclusive("as", "sign-out")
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
