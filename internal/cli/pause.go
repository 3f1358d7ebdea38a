package cli

import (
	"github.com/spf13/cobra"

	"agenticmail/internal/admin"
	"agenticmail/internal/door/api"
)

func (a *app) pause() *cobra.Command {
	return call(a, "pause", "Stop new turns on every node; mail is still accepted", api.Pause, func(admin.None) {
		a.say("Paused: no new turn starts until `agenticmail unpause`.")
	})
}

func (a *app) unpause() *cobra.Command {
	return call(a, "unpause", "Let turns start again, and retry any waiting host now", api.Unpause, func(admin.None) {
		a.say("Turns may start again.")
	})
}
