package cli

import (
	"context"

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
	section("The daemon", a.setup(), a.serve(), a.start(), a.stop(), a.reload(), a.service(), a.status(), a.needs(), a.dismiss(), a.pause(), a.unpause())
	section("Mail", a.send(), a.inbox(), a.read(), a.withThreadCommands(a.thread()), a.search(), a.inspect())
	section("Deciding", a.approvals(), a.approve(), a.deny(), a.revise(), a.grants(), a.revoke(), a.held(), a.release(), a.drop())
	section("Agents", a.account(), a.notebook(), a.open(), a.turns(), a.tail(), a.cancel(), a.retry())
	section("Work on a repository", a.branchCommands()...)
	section("Handing over work", a.ask(), a.initRepo(), a.jobs(), a.watchJob(), a.roles(), a.schedule(), a.trigger(), a.team())
	section("Connecting", a.mailbox(), a.mcp(), mailHook())
	section("Watching", a.web(), a.usage(), a.token(), a.doctor(), a.notify())
	section("Upkeep", a.upkeepCommands()...)
	root.AddCommand(a.withJSON(a.command("version", "Print the version", 0, 0, func(context.Context, []string) error {
		return a.present(struct {
			Version string `json:"version"`
		}{version.String()}, func() { a.say("agenticmail %s", version.String()) })
	})))
	return root
}

// Installer is the agenticmail-HOST command. With no subcommand it installs.
func Installer(known daemon.Hosts, host string) *cobra.Command {
	a := newApp(known)
	cobra.EnableCommandSorting = false
	root := a.installCommand(host)
	root.Use, root.Version, root.Args = "agenticmail-"+host, version.String(), cobra.NoArgs
	root.AddCommand(a.installCommand(host), a.uninstallCommand(host), a.installStatusCommand(host), a.tuneCommand(), a.claimCommand(host))
	return root
}
