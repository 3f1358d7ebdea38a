// Command agenticmail is the daemon and the operator's commands.
package main

import (
	"os"

	"agenticmail/cmd/internal/known"
	"agenticmail/internal/cli"
)

func main() {
	os.Exit(cli.Run(cli.Root(known.Hosts)))
}
