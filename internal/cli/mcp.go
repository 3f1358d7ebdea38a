package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agenticmail/internal/daemon"
	"agenticmail/internal/door/api"
	"agenticmail/internal/door/tools"
)

func (a *app) mcp() *cobra.Command {
	var host string
	cmd := a.command("mcp --host HOST", "Serve the mail tools to an interactive session, over stdio", 0, 0, func(ctx context.Context, _ []string) error {
		if known := a.hosts.Main(); !slices.Contains(known, host) {
			return usageError("--host must be %s", strings.Join(known, " or "))
		}
		dir, err := os.Getwd()
		if err != nil {
			return err
		}
		return tools.ServeSession(ctx, host, dir, a.relayToolCall)
	})
	cmd.Flags().StringVar(&host, "host", "", "the `host` whose session this is")
	return cmd
}

func (a *app) relayToolCall(ctx context.Context, call tools.SessionCall) (tools.Result, error) {
	result, err := daemon.SessionCall.Call(ctx, a.client, call)
	if errors.Is(err, api.ErrLost) {
		err = fmt.Errorf("%w. The call may have taken effect: once the daemon is back, look at check_tasks before you send anything again", err)
	}
	return result, err
}
