package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/checkup"
	"agenticmail/internal/admin/mailboxes"
	"agenticmail/internal/config"
	"agenticmail/internal/door/api"
	"agenticmail/internal/sandbox"
	"agenticmail/internal/setup/install"
	"agenticmail/internal/store"
	"agenticmail/internal/text/term"
	"agenticmail/internal/version"
)

func (a *app) doctor() *cobra.Command {
	var fix bool
	cmd := a.withJSON(a.command("doctor", "Find what keeps agents from working, with each cure; spends no tokens", 0, 0, func(ctx context.Context, _ []string) error {
		checks := a.examine(ctx, fix)
		report := struct {
			OK     bool            `json:"ok"`
			Checks []checkup.Check `json:"checks"`
		}{!slices.ContainsFunc(checks, checkup.Check.Failed), checks}
		return a.presentResult(report, !report.OK, func() { a.printChecks(checks) })
	}))
	cmd.Flags().BoolVar(&fix, "fix", false, "apply the safe cures: repair installs, and remove stale workspaces that are empty")
	return cmd
}

func (a *app) printChecks(checks []checkup.Check) {
	t := term.NewTable(a.out)
	for _, check := range checks {
		mark := a.style.Green("ok")
		if check.Failed() {
			mark = a.style.Red("FAIL")
		}
		t.Row(mark, cell(check.Name), term.Line(check.Detail, 0))
		if check.Fix != "" {
			t.Row("", "", a.style.Yellow("→ "+term.Line(check.Fix, 0)))
		}
	}
	t.Flush()
}

func (a *app) examine(ctx context.Context, fix bool) []checkup.Check {
	cfg, err := a.loadConfig()
	checks := []checkup.Check{checkup.Finding("config", "valid", checkup.Fault(err), "Correct "+a.home.ConfigFile()+".")}
	if err != nil {
		return checks
	}
	process, err := api.Process.Call(ctx, a.client, admin.None{})
	if err != nil {
		checks = append(checks, a.examineOffline(ctx, cfg)...)
	} else {
		found, err := api.Checkup.Call(ctx, a.client, checkup.Query{Fix: fix})
		if err == nil && process.Version != version.String() {
			err = fmt.Errorf("it is version %s, and this program is %s", process.Version, version.String())
		}
		daemon := checkup.Finding("daemon", fmt.Sprint("running as process ", process.PID), checkup.Fault(err), "Restart it: `agenticmail stop`, then `agenticmail start`.")
		if err := a.unwatched(ctx, cfg); err != nil && daemon.OK {
			daemon = checkup.Finding("daemon", "", err.Error(), "Run `agenticmail reload`.")
		}
		checks = slices.Concat(checks, []checkup.Check{daemon}, found)
	}
	return append(checks, a.examineInstalls(ctx, fix)...)
}

// unwatched finds a mailbox that was added to the config after the daemon last read it.
func (a *app) unwatched(ctx context.Context, cfg *config.Config) error {
	watched, err := api.Mailboxes.Call(ctx, a.client, admin.None{})
	for _, box := range cfg.Mailboxes {
		// The store's own check reports a store that is away.
		if err == nil && !slices.ContainsFunc(watched, func(m mailboxes.Mailbox) bool { return m.Address == box.Address }) {
			return fmt.Errorf("it does not watch %s, which was added to the config by hand", box.Address)
		}
	}
	return nil
}

// examineOffline looks at what a daemon that was started from here would find.
// --fix does not start one, because the mail that waits would then spend tokens.
func (a *app) examineOffline(ctx context.Context, cfg *config.Config) []checkup.Check {
	roster, err := a.savedRoster(ctx)
	known := a.hosts.Make(cfg)
	cfg.Offer(known)
	checks := append([]checkup.Check{
		{Name: "daemon", Detail: "not running", Fix: "Run `agenticmail start`, or `agenticmail service install` to keep it running."},
		checkup.Finding("store", "opens", checkup.Fault(err), "Check `database` in the config, or bring back a backup with `agenticmail restore`."),
	}, checkup.Hosts(ctx, sandbox.On(a.home, cfg, known), known, cfg.Dispatcher.Hosts, func(host string) bool {
		return slices.ContainsFunc(roster, func(account store.Account) bool { return account.Host == host })
	})...)
	for _, door := range [][2]string{{"smtp", cfg.Listen.SMTP}, {"imap", cfg.Listen.IMAP}, {"http", cfg.Listen.HTTP}} {
		if door[1] == "" {
			continue
		}
		l, err := net.Listen("tcp", door[1])
		if err == nil {
			l.Close()
		}
		checks = append(checks, checkup.Finding(door[0]+" port", door[1]+" is free", checkup.Fault(err), "Free the port, or change "+door[0]+" under [listen]."))
	}
	return append(checks, checkup.Mailboxes(ctx, cfg)...)
}

func (a *app) examineInstalls(ctx context.Context, fix bool) []checkup.Check {
	records, err := install.Records(a.home)
	if err != nil {
		return []checkup.Check{{Name: "installs", Detail: err.Error(), Fix: "Run each host's install again."}}
	}
	var checks []checkup.Check
	for _, host := range a.hosts.Main() {
		if !slices.ContainsFunc(records, func(r install.Record) bool { return r.Host == host }) {
			checks = append(checks, checkup.Check{Name: host + " sessions", OK: true, Detail: "not connected, which is optional: `agenticmail-" + host + " install`"})
		}
	}
	for _, record := range records {
		found := a.examineInstall(ctx, record)
		if fix && slices.ContainsFunc(found, checkup.Check.Failed) {
			result, err := a.repairInstall(ctx, record)
			checks = append(checks, checkup.Finding(record.Host+" repair", fmt.Sprint("files changed: ", len(result.Changes)), checkup.Fault(err), "Fix that, and run this again."))
			found = a.examineInstall(ctx, record)
		}
		checks = append(checks, found...)
	}
	return checks
}

// examineInstall reads an install's files, and then has the CLI itself load them.
func (a *app) examineInstall(ctx context.Context, record install.Record) []checkup.Check {
	again, where := "`agenticmail-"+record.Host+" install`", ""
	if record.Project != "" {
		again, where = strings.TrimSuffix(again, "`")+" --scope project` in "+record.Project, " in "+record.Project
	}
	finding := func(part, fine, fault string) checkup.Check {
		return checkup.Finding(record.Host+" "+part, fine+where, fault, "To write the files afresh, run "+again+", or `agenticmail doctor --fix`.")
	}
	report, err := a.inspectInstall(ctx, record.Host, record.Project)
	if err == nil && report.State != hosts.Installed {
		err = errors.New(strings.Join(append(report.Notes, "The install is not whole."), " "))
	}
	checks := []checkup.Check{finding("install", "complete", checkup.Fault(err))}
	target, err := a.installTarget(record.Host, record.Project)
	var faults hosts.Faults
	if err == nil {
		faults, err = target.Load(ctx)
	}
	if err != nil {
		return append(checks, finding("sessions", "", err.Error()))
	}
	return append(checks, finding("MCP server", "loads", faults.Tools), finding("hooks", "load", faults.Hooks), finding("agent files", "load", faults.Agents))
}
