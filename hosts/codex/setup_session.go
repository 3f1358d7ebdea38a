package codex

import (
	"strings"

	"agenticmail/hosts"
)

var _ hosts.Interactive = (*Host)(nil)

// IsCLI implements [hosts.Interactive]. A downloaded binary has its platform in its name.
func (*Host) IsCLI(process string) bool { return strings.HasPrefix(process, "codex") }

// Typed implements [hosts.Interactive]. A Stop hook's text fires no prompt event.
func (*Host) Typed(string) bool { return true }
