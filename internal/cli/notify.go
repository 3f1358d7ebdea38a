package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin"
	"agenticmail/internal/daemon"
	"agenticmail/internal/ops/notify"
)

func (a *app) notify() *cobra.Command {
	test := a.withJSON(a.command("test", "Send each target a notification now", 0, 0, a.testNotifications))
	return group("notify", "Check the places that notifications go to", test)
}

func (a *app) testNotifications(ctx context.Context, _ []string) error {
	trials, err := daemon.TestNotifications.Call(ctx, a.client, admin.None{})
	if err != nil {
		return err
	}
	if len(trials) == 0 {
		return errors.New("the daemon has no target: add a [[notify]] table to config.toml, and run `agenticmail reload`")
	}
	return a.presentResult(trials, slices.ContainsFunc(trials, func(t notify.Trial) bool { return t.Error != "" }), func() {
		table(a, trials, "", []string{"TARGET", "RESULT"}, func(t notify.Trial) []string {
			if t.Error != "" {
				return []string{t.Target, a.style.Red(line(t.Error))}
			}
			return []string{t.Target, a.style.Green("taken")}
		})
	})
}
