package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin"
	"agenticmail/internal/door/api"
)

func (a *app) uninstallCommand(host string) *cobra.Command {
	var project string
	var purge, dryRun bool
	cmd := a.command("uninstall", "Take out all that install put in; accounts and mail stay", 0, 0, func(ctx context.Context, _ []string) error {
		target, err := a.installTarget(host, project)
		if err != nil {
			return err
		}
		if purge && !dryRun {
			roster, err := a.liveRoster(ctx)
			if err != nil {
				return fmt.Errorf("nothing was changed, because --purge-bridge needs the daemon: %w", err)
			}
			purge = hasBridge(roster, host)
		}
		result, err := target.Uninstall(dryRun)
		switch {
		case err != nil:
			return err
		case dryRun:
			a.printDryRun(result)
			return nil
		case len(result.Changes) == 0:
			a.say("Nothing is installed at this scope.")
			a.printInstallNotes(result.Notes)
		default:
			a.printFileChanges(result)
			a.say("Uninstalled. The daemon and its agents go on; `agenticmail stop` ends them.")
		}
		if !purge {
			return nil
		}
		return show(ctx, a, api.RemoveAccount, admin.Named{Name: host}, func(admin.None) { a.say("Removed the bridge account %s and its inbox.", host) })
	})
	cmd.Aliases = []string{"remove"}
	cmd.Flags().BoolVar(&purge, "purge-bridge", false, "also delete the bridge account and its inbox")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the changes as a diff, and make none")
	return withScope(cmd, &project)
}
