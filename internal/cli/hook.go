package cli

import (
	"github.com/spf13/cobra"

	"agenticmail/mailhook"
)

// mailHook bypasses app.command and cobra's flags, since the hook must never fail.
func mailHook() *cobra.Command {
	return &cobra.Command{
		Use: "mail-hook --host HOST", Short: "Tell a host's session of its mail; the host runs this", DisableFlagParsing: true,
		RunE: func(_ *cobra.Command, args []string) error { return exit{code: mailhook.Main(args)} },
	}
}
