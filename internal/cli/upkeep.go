package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"agenticmail/internal/config"
	"agenticmail/internal/daemon"
	"agenticmail/internal/ops/backup"
	"agenticmail/internal/store"
	"agenticmail/internal/text/term"
)

func (a *app) upkeepCommands() []*cobra.Command {
	return []*cobra.Command{
		a.onStore("backup FILE", "Write a snapshot of the store to a file, or to - (the daemon may run)", 1, a.backup),
		a.onStore("restore FILE", "Replace the store with a backup, and keep the present one", 1, a.restore),
		a.export(), a.purge(),
		a.onStore("verify", "Check the store's invariants (the daemon may run)", 0, a.verifyStore),
		a.onStore("move-store URL", "Copy the store to an empty PostgreSQL database, and switch to it", 1, a.moveStore),
	}
}

// onStore makes a command that opens the store itself, and cleans up when interrupted.
func (a *app) onStore(use, short string, args int, run func(ctx context.Context, in backup.Installation, arg string) error) *cobra.Command {
	return a.withJSON(a.command(use, short, args, args, func(ctx context.Context, args []string) error {
		ctx, restore := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer restore()
		cfg, err := a.loadConfig()
		if err != nil {
			return err
		}
		return run(ctx, backup.Installation{Home: a.home, Store: daemon.StoreOptions(a.home, cfg)}, optional(args, 0))
	}))
}

func describeContents(c store.Contents) string {
	return fmt.Sprintf("accounts: %d, mails: %d, turns: %d, open requests: %d", c.Accounts, c.Mails, c.Turns, c.Open)
}

func (a *app) backup(ctx context.Context, in backup.Installation, file string) error {
	if file == "-" {
		_, err := in.Stream(ctx, a.out)
		return err
	}
	saved, err := in.Backup(ctx, file)
	if err != nil {
		return err
	}
	return a.present(saved, func() { a.say("Wrote %s (%s).", term.Clean(file), describeContents(saved)) })
}

func (a *app) restore(ctx context.Context, in backup.Installation, file string) error {
	unlock, err := daemon.Lock(a.home)
	if err != nil {
		return err
	}
	defer unlock()
	restored, err := in.Restore(ctx, file)
	if err != nil {
		return err
	}
	return a.present(restored, func() {
		a.say("Restored the store as it was at %s (%s).", restored.TakenAt.Local().Format(time.DateTime), describeContents(restored.Contents))
		if restored.Kept != "" {
			a.say("The store that it replaced is kept as %s.", restored.Kept)
		}
		if restored.Open > 0 {
			a.say("The open requests run when the daemon starts, even those that were answered after the backup.")
		}
	})
}

func (a *app) verifyStore(ctx context.Context, in backup.Installation, _ string) error {
	report, err := backup.Verify(ctx, in.Store)
	if err != nil {
		return err
	}
	err = a.present(report, func() {
		for _, check := range store.Broken(report.Checks) {
			a.say("%s %s", a.style.Red("Not true:"), check.Name)
			for _, fault := range check.Faults {
				a.say("  %s", line(fault))
			}
		}
		if report.OK {
			a.say("The store is sound: all %d checks hold (%s).", len(report.Checks), describeContents(report.Contents))
		}
	})
	if err == nil && !report.OK {
		err = errors.New("the store is not sound: `agenticmail restore FILE` goes back to a backup, and keeps this store for a bug report")
	}
	return err
}

func (a *app) moveStore(ctx context.Context, in backup.Installation, url string) error {
	if !(store.Options{Location: url}).Shared() {
		return usageError("the target must be a URL such as postgres://user:password@host/database")
	}
	unlock, err := daemon.Lock(a.home)
	if err != nil {
		return err
	}
	defer unlock()
	configured := in.Store.Location == url
	if configured {
		in.Store.Location = a.home.Store() // the config was changed first
	}
	moved, err := in.Move(ctx, url)
	if err != nil {
		return err
	}
	if !configured {
		if err := a.switchStore(url); err != nil {
			return fmt.Errorf("the store was copied, but the daemon would not use the copy yet: %w", err)
		}
	}
	return a.present(moved, func() {
		a.say("Moved the store to PostgreSQL (%s). The old one is unchanged, and no longer used.", describeContents(moved))
		a.say("`agenticmail start` serves from the new one.")
	})
}

func (a *app) switchStore(url string) error {
	if err := config.Set(a.home, a.hosts.Names(), config.Change{Key: "database", Value: url}); err != nil {
		return err
	}
	// The URL may hold a password.
	if err := os.Chmod(a.home.ConfigFile(), 0o600); err != nil {
		return err
	}
	cfg, err := a.loadConfig()
	if err == nil && cfg.Database != url {
		err = errors.New("set AGENTICMAIL_DATABASE_URL, which beats config.toml, to the new URL")
	}
	return err
}
