// Command agenticmail-codex installs agenticmail into Codex.
package main

import (
	"os"

	"agenticmail/cmd/internal/known"
	"agenticmail/internal/cli"
)

func main() { os.Exit(cli.Run(cli.Installer(known.Hosts, "codex"))) }
