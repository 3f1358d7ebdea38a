// Package install puts our tools, hooks, agents and skill into a host's own
// files, and takes them out again. The host plans the changes; this package
// backs up, writes, and remembers what it made.
//
// Nothing is written unless the whole plan could be made. Installing twice
// changes nothing, and uninstalling gives back the user's bytes.
package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"agenticmail/hosts"
	"agenticmail/internal/home"
	"agenticmail/personas"
)

// Target is one host's files at one scope, and the installation that they lead to.
type Target struct {
	Home home.Dir
	Host hosts.Installer
	// Project is an absolute folder for project scope, or empty for user scope.
	Project string
	// Program and Hook are the absolute paths of agenticmail and
	// agenticmail-mail-hook. With no Hook, `agenticmail mail-hook` serves.
	Program, Hook string
}

// Options are the choices of one install.
type Options struct {
	// Agents are the named personas of the accounts that the host owns, with
	// their roles filled in.
	Agents []personas.Persona
	// Force and NoWakeIdle are as in hosts.Setup.
	Force, NoWakeIdle bool
	// TrustHooks approves our hooks on a host that asks for approval.
	TrustHooks bool
	DryRun     bool
}

// Result is what was changed or, in a dry run, would be.
type Result struct {
	Changes []hosts.Change
	Notes   []string
	// Backup is the folder that holds the files as they were, if there were any.
	Backup string
}

// Diff shows the changes as a unified diff.
func (r Result) Diff() string {
	var diff strings.Builder
	for _, change := range r.Changes {
		label := func(content []byte) string {
			if content == nil {
				return os.DevNull
			}
			return change.Path
		}
		diff.WriteString(udiff.Unified(label(change.Before), label(change.After), string(change.Before), string(change.After)))
	}
	return diff.String()
}

func (t Target) setup(made []string) hosts.Setup {
	return hosts.Setup{Home: string(t.Home), Program: t.Program, Hook: t.Hook, Project: t.Project, Made: made}
}

// Install adds what is missing and renews what is out of date. If only the
// approval of the hooks fails, the result says what was done beside the error.
func (t Target) Install(ctx context.Context, opts Options) (Result, error) {
	if !filepath.IsAbs(t.Program) || t.Hook != "" && !filepath.IsAbs(t.Hook) {
		return Result{}, errors.New("a host needs the full paths of agenticmail and its hook")
	}
	if _, err := os.Stat(t.Project); t.Project != "" && err != nil {
		return Result{}, fmt.Errorf("the project folder must exist: %w", err)
	}
	return transact(t.Home, opts.DryRun, func(tx *transaction) error {
		s := t.setup(tx.receipt.Made)
		s.Agents, s.Force, s.NoWakeIdle = subagents(opts.Agents), opts.Force, opts.NoWakeIdle
		plan, err := t.Host.PlanInstall(s)
		if err != nil {
			return err
		}
		tx.receipt.forget(plan.AgentsDir)
		tx.receipt.Installs = append(tx.receipt.Installs, Record{t.Host.Name(), t.Project, plan.AgentsDir, opts.NoWakeIdle, opts.TrustHooks})
		if err := tx.commit(plan); err != nil {
			return err
		}
		truster, asks := t.Host.(hosts.HookTruster)
		if !asks || !opts.TrustHooks {
			return nil
		}
		if opts.DryRun {
			tx.result.Notes = append(tx.result.Notes, "The hooks would then be approved.")
			return nil
		}
		if plan, err = truster.PlanTrust(ctx, t.setup(tx.receipt.Made)); err != nil {
			return fmt.Errorf("installed, but the hooks are not approved: %w", err)
		}
		return tx.commit(plan)
	})
}

// Uninstall removes what is ours, and the files and folders that held nothing else.
func (t Target) Uninstall(dryRun bool) (Result, error) {
	return transact(t.Home, dryRun, func(tx *transaction) error {
		plan, err := t.Host.PlanUninstall(t.setup(tx.receipt.Made))
		if err != nil {
			return err
		}
		tx.receipt.forget(plan.AgentsDir)
		for _, other := range tx.receipt.existing() {
			if other.Host == t.Host.Name() && other.Project == t.Project {
				plan.Notes = append(plan.Notes, "An install with its agent files in "+other.AgentsDir+" remains: uninstall with the variables that it was made with.")
			}
		}
		return tx.commit(plan)
	})
}

// Status reports what the host has of ours now.
func (t Target) Status(ctx context.Context) (hosts.Installation, error) {
	return t.Host.Installed(ctx, t.setup(nil))
}

// Load has the host's CLI load what it has of ours.
func (t Target) Load(ctx context.Context) (hosts.Faults, error) {
	return t.Host.Load(ctx, t.setup(nil))
}
