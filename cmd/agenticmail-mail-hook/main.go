// Command agenticmail-mail-hook tells a host's interactive session of its mail.
package main

import (
	"os"

	"agenticmail/mailhook"
)

func main() { os.Exit(mailhook.Main(os.Args[1:])) }
