package cli

import "github.com/spf13/cobra"

func (a *app) delegationCommands() []*cobra.Command { return nil }
