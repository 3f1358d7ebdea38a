package claude

import (
	"regexp"
	"strings"

	"agenticmail/hosts"
)

var _ hosts.Interactive = (*Host)(nil)

// The native installer names each binary for its version.
var cliProcess = regexp.MustCompile(`^(claude|\d+\.\d+\.\d+)`)

// IsCLI implements [hosts.Interactive].
func (*Host) IsCLI(process string) bool { return cliProcess.MatchString(process) }

// Holds implements [hosts.Interactive]. The process ends when its user leaves.
func (*Host) Holds(string, string) bool { return true }

// Typed implements [hosts.Interactive]. A hook's wake, like the end of a
// background task, arrives as a prompt.
func (*Host) Typed(prompt string) bool {
	return !strings.HasPrefix(strings.TrimSpace(prompt), "<task-notification>")
}
