package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"agenticmail/internal/config"
	"agenticmail/internal/door/mailbox"
)

func (a *app) mailboxLogin() *cobra.Command {
	var flags mailboxFlags
	cmd := a.withJSON(a.command("login ADDRESS", "Sign in to a mailbox at Microsoft, and add it if it is new; the daemon keeps the token fresh", 1, 1, func(ctx context.Context, args []string) error {
		address, err := bareAddress(args[0])
		if err != nil {
			return err
		}
		cfg, err := a.loadConfig()
		if err != nil {
			return err
		}
		box, known := cfg.Mailbox(address)
		if box.Address = address; box.ClientID == "" && flags.ClientID == "" {
			return usageError("give --client-id, with the Application (client) ID of your app registration at Microsoft; the manual's page on mailboxes has the steps")
		}
		if !known && flags.provider == "" && mailbox.ProviderOf(address).Name == "" {
			flags.provider = mailbox.Microsoft365
		}
		if box, err = flags.over(box); err != nil {
			return err
		}
		checked, err := box.Checked(a.home)
		if err != nil {
			return usageError("%w", err)
		}
		if err := a.signIn(ctx, checked); err != nil {
			return err
		}
		if err := a.saveMailbox(box, known); err != nil {
			return err
		}
		advice, err := a.applyMailboxes(ctx)
		if err != nil {
			return err
		}
		fmt.Fprintln(os.Stderr, "Signed in.", advice)
		return a.reportChecks(mailbox.Test(ctx, []config.Mailbox{checked}))
	}))
	flags.bindServers(cmd)
	return cmd
}

// signIn leads a person through Microsoft's device sign-in.
func (a *app) signIn(ctx context.Context, box config.Mailbox) error {
	if err := a.home.Make(); err != nil {
		return err
	}
	login, err := mailbox.StartLogin(ctx, box)
	if err != nil {
		return err
	}
	out := a.out
	if a.json {
		out = os.Stderr
	}
	fmt.Fprintf(out, "On any device, open %s, enter the code %s, and sign in as %s.\nWaiting…\n", line(login.URL), line(login.Code), line(box.Username))
	return login.Wait(ctx)
}
