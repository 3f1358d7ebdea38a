package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/door/api"
	"agenticmail/internal/setup/install"
)

// installReport is what an installer's `status --json` prints.
type installReport struct {
	hosts.Installation
	// AgentsCurrent means that the agent files are those of the host's accounts.
	AgentsCurrent bool `json:"agentsCurrent"`
	BridgeExists  bool `json:"bridgeAgentExists"`
	Dispatcher    struct {
		Running  bool  `json:"running"`
		PID      int   `json:"pid"`
		UptimeMs int64 `json:"uptimeMs"`
	} `json:"dispatcher"`
}

func (a *app) installStatusCommand(host string) *cobra.Command {
	var project string
	cmd := a.withJSON(a.command("status", "Show what is installed; exit 0 only if all of it is", 0, 0, func(ctx context.Context, _ []string) error {
		report, err := a.inspectInstall(ctx, host, project)
		if err != nil {
			return err
		}
		return a.presentResult(report, report.State != hosts.Installed, func() { a.printInstallReport(report) })
	}))
	return withScope(cmd, &project)
}

// inspectInstall reports what a host really has of ours at one scope. It
// changes nothing, and needs no daemon.
func (a *app) inspectInstall(ctx context.Context, host, project string) (report installReport, err error) {
	target, err := a.installTarget(host, project)
	if err != nil {
		return report, err
	}
	if report.Installation, err = target.Status(ctx); err != nil {
		return report, err
	}
	roster, err := a.savedRoster(ctx)
	if err != nil {
		return report, err
	}
	report.BridgeExists = hasBridge(roster, host)
	if report.AgentsCurrent, err = target.AgentsCurrent(report.AgentsDir, install.AgentsOf(host, roster)); err != nil {
		return report, err
	}
	if process, err := api.Process.Call(ctx, a.client, admin.None{}); err == nil {
		report.Dispatcher.Running, report.Dispatcher.PID, report.Dispatcher.UptimeMs = true, process.PID, process.UptimeMs
	}
	if report.State == hosts.NotInstalled {
		return report, nil
	}
	if !report.BridgeExists {
		report.State, report.Notes = hosts.PartlyInstalled, append(report.Notes, "The bridge account "+host+" is missing. Run install again.")
	}
	if !report.AgentsCurrent {
		report.State, report.Notes = hosts.PartlyInstalled, append(report.Notes, "The agent files in "+report.AgentsDir+" do not match the accounts. Run install again.")
	}
	if !report.Dispatcher.Running {
		report.Notes = append(report.Notes, "The daemon is not running. Start it with `agenticmail start`.")
	}
	return report, nil
}

func (a *app) printInstallReport(r installReport) {
	either := func(ok bool, yes, no string) string {
		if ok {
			return yes
		}
		return no
	}
	a.field("State", strings.ReplaceAll(string(r.State), "_", " "))
	a.field("MCP server", either(r.MCPInstalled, "in ", "not in ")+r.ConfigPath)
	a.field("Hooks", either(r.HooksInstalled, either(r.HooksActive, "active in ", "not active in "), "not in ")+r.HooksPath)
	a.field("Agent files", fmt.Sprint(len(r.Subagents), " in ", r.AgentsDir))
	a.field("Bridge", either(r.BridgeExists, "exists", "missing"))
	a.field("Daemon", either(r.Dispatcher.Running, fmt.Sprint("running as process ", r.Dispatcher.PID), "not running"))
	a.printInstallNotes(r.Notes)
}
