package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/api"
	"agenticmail/internal/config"
	"agenticmail/internal/daemon"
	"agenticmail/internal/home"
	"agenticmail/internal/install"
	"agenticmail/internal/store"
	"agenticmail/internal/term"
	"agenticmail/internal/version"
	"agenticmail/personas"
)

// Installer is the agenticmail-HOST command. With no subcommand it installs.
func Installer(known daemon.Hosts, host string) *cobra.Command {
	a := newApp(known)
	cobra.EnableCommandSorting = false
	root := a.installCommand(host)
	root.Use, root.Version, root.Args = "agenticmail-"+host, version.String(), cobra.NoArgs
	root.AddCommand(a.installCommand(host), a.uninstallCommand(host), a.installStatusCommand(host), a.tuneCommand(), a.claimCommand(host))
	return root
}

// installScope is the --scope flag: the project's folder, or empty for the user's own files.
type installScope struct{ project string }

func bindInstallScope(cmd *cobra.Command) *installScope {
	scope := new(installScope)
	cmd.Flags().Func("scope", "`user|project`: all your sessions (the default), or those in the current folder", func(value string) (err error) {
		switch value {
		case "user":
			scope.project = ""
		case "project":
			scope.project, err = os.Getwd()
		default:
			err = errors.New("use user or project")
		}
		return err
	})
	return scope
}

func (a *app) installCommand(host string) *cobra.Command {
	var opts install.Options
	var scope *installScope
	var workspace string
	cmd := a.command("install", "Give your "+host+" sessions the agents, the mail tools and the mail hook", 0, 0, func(ctx context.Context, _ []string) error {
		target, err := a.installTarget(host, scope.project)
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
	scope = bindInstallScope(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&workspace, "workspace", "w", "", "an existing `folder` for those of this host's agents that name none")
	flags.BoolVar(&opts.DryRun, "dry-run", false, "show the changes as a diff, and make none")
	flags.BoolVar(&opts.Force, "force", false, "back up and replace the original AgenticMail's entries")
	flags.BoolVar(&opts.TrustHooks, "trust-hooks", false, "approve our hooks, and no others, on a host that asks for approval")
	flags.BoolVar(&opts.NoWakeIdle, "no-wake-idle", false, "do not let mail wake an idle session, on a host where it can")
	return cmd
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
	if started, err := a.ensureDaemon(ctx, target.Program); err != nil {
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
		a.say("Already installed: no file was changed.")
		return nil
	}
	a.say("%s The %s sessions that you start from now on can mail the agents.", a.style.Green("Installed."), host)
	return nil
}

// applyInstall makes the bridge account if there is none, and writes the host's files.
func (a *app) applyInstall(ctx context.Context, target install.Target, opts install.Options) (install.Result, error) {
	host := target.Host.Name()
	bridge := admin.NewAccount{Persona: personas.Persona{Name: host, Role: personas.BridgeRole}}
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

func (a *app) uninstallCommand(host string) *cobra.Command {
	var scope *installScope
	var purge, dryRun bool
	cmd := a.command("uninstall", "Take out all that install put in; accounts and mail stay", 0, 0, func(ctx context.Context, _ []string) error {
		target, err := a.installTarget(host, scope.project)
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
	scope = bindInstallScope(cmd)
	cmd.Flags().BoolVar(&purge, "purge-bridge", false, "also delete the bridge account and its inbox")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the changes as a diff, and make none")
	return cmd
}

// installTarget names a host's files at one scope, and the programs that they are to run.
func (a *app) installTarget(host, project string) (install.Target, error) {
	cfg, err := config.Load(a.home, a.hosts.Names())
	if err != nil {
		return install.Target{}, err
	}
	installer, ok := a.hosts.Make(cfg)[host].(hosts.Installer)
	if !ok {
		return install.Target{}, fmt.Errorf("this program cannot install into %s", host)
	}
	target := install.Target{
		Home: a.home, Host: installer, Project: project,
		Program: companionProgram("agenticmail"), Hook: companionProgram("agenticmail-mail-hook"),
	}
	if target.Program == "" {
		return target, errors.New("the agenticmail program is neither beside this one nor on PATH: `make install` installs them together")
	}
	return target, nil
}

// companionProgram finds another of our programs beside this one, or else on PATH.
func companionProgram(name string) string {
	self, _ := os.Executable() // PATH may still have it.
	for _, candidate := range []string{filepath.Join(filepath.Dir(self), name), name} {
		if path, err := exec.LookPath(candidate); err == nil && filepath.IsAbs(path) {
			return path
		}
	}
	return ""
}

func hasBridge(roster []store.Account, host string) bool {
	return slices.ContainsFunc(roster, func(a store.Account) bool { return a.Kind == store.Bridge && a.Name == host })
}

func (a *app) printDryRun(result install.Result) {
	fmt.Fprint(a.out, term.Clean(result.Diff()))
	a.printInstallNotes(result.Notes)
	a.say("A dry run: nothing was changed.")
}

func (a *app) printFileChanges(result install.Result) {
	listed := map[string]bool{}
	for _, change := range result.Changes {
		if listed[change.Path] {
			continue
		}
		listed[change.Path] = true
		verb := "Changed"
		if change.Before == nil {
			verb = "Made"
		} else if change.After == nil {
			verb = "Removed"
		}
		a.say("%-7s %s", verb, term.Line(change.Path, 0))
	}
	if result.Backup != "" {
		a.say("The files as they were are in %s.", term.Line(result.Backup, 0))
	}
	a.printInstallNotes(result.Notes)
}

func (a *app) printInstallNotes(notes []string) {
	for _, note := range notes {
		a.say("%s", a.style.Yellow(term.Clean(note)))
	}
}
