package cli

import "github.com/spf13/cobra"

func (a *app) mailboxCommands() []*cobra.Command { return nil }
