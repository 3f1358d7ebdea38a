package checkup

import (
	"context"
	"log/slog"

	"agenticmail/internal/admin"
	"agenticmail/internal/sandbox/hostcheck"
	"agenticmail/internal/settle"
	"agenticmail/internal/store"
)

// checkVersion runs the check that each new version of a CLI gets, if the host has one.
func checkVersion(ctx context.Context, checker hostcheck.Checker) []Check {
	record, _ := checker.Run(ctx) // after an error, nobody waits for the report
	if record.Result == "" || record.Result == hostcheck.NoShell {
		return nil // the sandbox has a finding of its own
	}
	name := checker.Host.Name()
	if record.Result != hostcheck.Passed {
		return []Check{{name + " check", false, record.Summary(), record.Fix(name)}}
	}
	return []Check{{Name: name + " check", OK: true, Detail: "a turn completes, a session resumes and the sandbox holds"}}
}

// applyChecks begins or ends the wait of each host's sandboxed mail, as its latest check says.
func applyChecks(ctx context.Context, a *admin.Admin) {
	cfg := a.Config.Get()
	for _, host := range cfg.Dispatcher.Hosts {
		record := a.Sandbox().Checker(host).Last()
		if record.Result == "" {
			continue
		}
		if err := a.Store.Write(ctx, func(tx *store.Tx) error {
			if !settle.NeedsCheck(tx, cfg.Node, host) {
				return nil
			}
			return settle.HostChecked(tx, a.Office, cfg.Node, host, record.Failure(host))
		}); err != nil {
			slog.Error("cannot apply a host's check", "host", host, "error", err) // the next sweep does
		}
	}
}
