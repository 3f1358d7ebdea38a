// Command agenticmail-claudecode installs agenticmail into Claude Code.
package main

import (
	"os"

	"agenticmail/cmd/internal/known"
	"agenticmail/internal/cli"
)

func main() { os.Exit(cli.Run(cli.Installer(known.Hosts, "claudecode"))) }
