package codex

import (
	"os"
	"path/filepath"
	"strings"

	"agenticmail/hosts"
)

var _ hosts.Interactive = (*Host)(nil)

// IsCLI implements [hosts.Interactive]. A downloaded binary has its platform in its name.
func (*Host) IsCLI(process string) bool { return strings.HasPrefix(process, "codex") }

// Holds implements [hosts.Interactive]. Terminals share one server, which
// outlives them, and which removes a session's lock file about a minute after
// its terminal has closed. Trying the lock itself could make Codex fail to get it.
func (h *Host) Holds(session, transcript string) bool {
	dir := h.userDir()
	if i := strings.LastIndex(transcript, "/sessions/"); i >= 0 {
		dir = transcript[:i]
	}
	_, err := os.Stat(filepath.Join(dir, "thread-writer-locks", session+".lock"))
	return err == nil
}

// Typed implements [hosts.Interactive]. A Stop hook's text fires no prompt event.
func (*Host) Typed(string) bool { return true }
