package cli

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/door/api"
	"agenticmail/internal/setup/install"
)

func (a *app) claimCommand(host string) *cobra.Command {
	claim := accounts.Claim{Host: host}
	cmd := a.withJSON(a.command("claim NAME...", "Make "+host+" the host that runs these agents", 0, math.MaxInt, func(ctx context.Context, names []string) error {
		if claim.Names = names; len(names) == 0 && !claim.All {
			return usageError("name the agents to claim, or give --all")
		}
		claimed, err := api.Claim.Call(ctx, a.client, claim)
		if err != nil {
			return err
		}
		refused := slices.ContainsFunc(claimed.Results, func(r accounts.ClaimResult) bool { return !r.OK })
		err = a.presentResult(claimed, refused, func() {
			table(a, claimed.Results, "There is no such agent to change.", nil, func(r accounts.ClaimResult) []string { return []string{cell(r.Name), line(r.Reason)} })
		})
		return errors.Join(err, a.refreshAgentFiles(ctx))
	}))
	cmd.Flags().BoolVar(&claim.All, "all", false, "every unclaimed agent; other hosts' agents stay theirs")
	cmd.Flags().BoolVar(&claim.Unclaim, "unclaim", false, "give the agents up instead, so that their mail waits")
	return cmd
}

// refreshAgentFiles does now what the daemon would do in a moment, for the
// sake of a session that starts right after the command.
func (a *app) refreshAgentFiles(ctx context.Context) error {
	roster, err := a.liveRoster(ctx)
	if err != nil {
		return err
	}
	for _, host := range a.hosts.Main() {
		target, err := a.installTarget(host, "")
		if err == nil {
			_, err = install.RefreshAgents(a.home, target.Host, install.AgentsOf(host, roster))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
