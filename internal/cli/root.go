package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"agenticmail/internal/daemon"
	"agenticmail/internal/version"
)

// Root is the agenticmail command.
func Root(hosts daemon.Hosts) *cobra.Command {
	a := newApp(hosts)
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use: "agenticmail", Version: version.String(),
		Short: "Mail an agent, and it does the work and writes back",
	}
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	section("The daemon", a.serve(), a.start(), a.stop(), a.service(), a.status(), a.pause(), a.unpause())
	section("Mail", a.send(), a.inbox(), a.read(), a.thread(), a.held(), a.release(), a.drop(), a.inspect())
	section("Agents", a.account(), a.turns(), a.tail(), a.cancel(), a.retry())
	section("Handing over work", slices.Concat(a.delegationCommands(), a.teamCommands())...)
	section("Connecting", slices.Concat(a.mailboxCommands(), a.mcpCommands(), a.hookCommands())...)
	section("Watching", slices.Concat(a.consoleCommands(), a.doctorCommands(), a.notifyCommands())...)
	section("Upkeep", a.upkeepCommands()...)
	root.AddCommand(a.withJSON(a.command("version", "Print the version", 0, 0, func(context.Context, []string) error {
		return a.present(struct {
			Version string `json:"version"`
		}{version.String()}, func() { a.say("agenticmail %s", version.String()) })
	})))
	return root
}
