package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/config"
	"agenticmail/internal/door/api"
	"agenticmail/internal/home"
	"agenticmail/internal/setup/install"
	"agenticmail/personas"
)

func (a *app) installCommand(host string) *cobra.Command {
	var opts install.Options
	var project, workspace string
	cmd := a.command("install", "Give your "+host+" sessions the agents, the mail tools and the mail hook", 0, 0, func(ctx context.Context, _ []string) error {
		target, err := a.installTarget(host, project)
		if err != nil {
			return err
		}
		if workspace != "" {
			if workspace, err = existingFolder(workspace); err != nil {
				return err
			}
		}
		// An install that will be refused must not start a daemon first.
		preview, err := a.previewInstall(ctx, target, opts)
		if err != nil {
			return err
		}
		if opts.DryRun {
			if workspace != "" {
				preview.Notes = append(preview.Notes, "The agents' default workspace would be "+workspace+".")
			}
			a.printDryRun(preview)
			return nil
		}
		return a.runInstall(ctx, target, opts, workspace)
	})
	flags := cmd.Flags()
	flags.StringVarP(&workspace, "workspace", "w", "", "an existing `folder` for those of this host's agents that name none")
	flags.BoolVar(&opts.DryRun, "dry-run", false, "show the changes as a diff, and make none")
	flags.BoolVar(&opts.Force, "force", false, "back up and replace the original AgenticMail's entries")
	flags.BoolVar(&opts.TrustHooks, "trust-hooks", false, "approve our hooks, and no others, on a host that asks for approval")
	flags.BoolVar(&opts.NoWakeIdle, "no-wake-idle", false, "do not let mail wake an idle session, on a host where it can")
	return withScope(cmd, &project)
}

func existingFolder(path string) (string, error) {
	path, err := home.Resolve(path, "")
	if info, statErr := os.Stat(path); err == nil && (statErr != nil || !info.IsDir()) {
		err = fmt.Errorf("the workspace %s is not a folder: make it first, or choose another", path)
	}
	return path, err
}

func (a *app) previewInstall(ctx context.Context, target install.Target, opts install.Options) (install.Result, error) {
	host := target.Host.Name()
	roster, err := a.savedRoster(ctx)
	if err != nil {
		return install.Result{}, err
	}
	opts.Agents, opts.DryRun = install.AgentsOf(host, roster), true
	preview, err := target.Install(ctx, opts)
	if !hasBridge(roster, host) {
		preview.Notes = append(preview.Notes, "The daemon would be started if need be, and the bridge account "+host+" made.")
	}
	return preview, err
}

func (a *app) runInstall(ctx context.Context, target install.Target, opts install.Options, workspace string) error {
	host := target.Host.Name()
	if started, err := a.ensureDaemonFrom(ctx, target.Program); err != nil {
		return err
	} else if started {
		a.say("Started the daemon in %s.", line(string(a.home)))
	}
	if workspace != "" {
		if _, err := a.reconfigure(ctx, config.Change{Key: "hosts." + host + ".workspace", Value: workspace}); err != nil {
			return err
		}
		a.say("Agents on %s that name no workspace now work in %s.", host, line(workspace))
	}
	result, err := a.applyInstall(ctx, target, opts)
	a.printFileChanges(result)
	if err != nil {
		return err
	}
	report, err := a.inspectInstall(ctx, host, target.Project)
	if err != nil {
		return err
	}
	a.printInstallNotes(report.Notes)
	if len(result.Changes) == 0 {
		a.say("Already installed: no file of %s was changed.", host)
		return nil
	}
	a.say("%s The %s sessions that you start from now on can mail the agents.", a.style.Green("Installed."), host)
	return nil
}

// applyInstall makes the bridge account if there is none, and writes the host's files.
func (a *app) applyInstall(ctx context.Context, target install.Target, opts install.Options) (install.Result, error) {
	host := target.Host.Name()
	bridge := accounts.NewAccount{Persona: personas.Persona{Name: host, Role: personas.BridgeRole}}
	// It is refused if it exists, so the roster says whether that matters.
	_, refusal := api.AddAccount.Call(ctx, a.client, bridge)
	roster, err := a.liveRoster(ctx)
	if err != nil {
		return install.Result{}, err
	}
	if !hasBridge(roster, host) {
		return install.Result{}, fmt.Errorf("cannot make the bridge account: %w", refusal)
	}
	opts.Agents = install.AgentsOf(host, roster)
	return target.Install(ctx, opts)
}

// repairInstall runs an install again with the options that it was made with.
// The daemon must be running.
func (a *app) repairInstall(ctx context.Context, record install.Record) (install.Result, error) {
	target, err := a.installTarget(record.Host, record.Project)
	if err != nil {
		return install.Result{}, err
	}
	return a.applyInstall(ctx, target, install.Options{NoWakeIdle: record.NoWakeIdle, TrustHooks: record.TrustHooks})
}
