package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/status"
	"agenticmail/internal/door/api"
)

// lineTimeout is how long a daemon that does not answer can hold up a prompt.
const lineTimeout = 250 * time.Millisecond

// statusLine succeeds whatever the daemon's state, since some prompts show nothing of a command that fails.
func (a *app) statusLine(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, lineTimeout)
	defer cancel()
	var shown struct {
		Line string `json:"line"`
		*status.Counts
	}
	counts, err := api.Counts.Call(ctx, a.client, admin.None{})
	switch {
	case err == nil:
		shown.Line, shown.Counts = countsLine(counts), &counts
	case errors.Is(err, api.ErrNoDaemon):
		shown.Line = "off"
	default:
		shown.Line = "not answering"
	}
	shown.Line = "agents: " + shown.Line
	return a.present(shown, func() { a.say("%s", shown.Line) })
}

// countsLine puts first what stops all work. It holds no subject or other free
// text, so nothing in it can mean anything to tmux, a shell or a terminal.
func countsLine(c status.Counts) string {
	var parts []string
	state := func(holds bool, words string) {
		if holds {
			parts = append(parts, words)
		}
	}
	count := func(n int, words string) {
		state(n > 0 && n < status.MaxCount, fmt.Sprint(n, " ", words))
		state(n >= status.MaxCount, fmt.Sprint(status.MaxCount-1, "+ ", words))
	}
	state(c.DiskFull, "disk full")
	state(c.Draining, "stopping")
	state(c.Paused, "paused")
	for _, host := range c.WaitingHosts {
		parts = append(parts, host+" waiting")
	}
	state(c.FailingMailboxes > 0, "mailbox failing")
	count(c.Running, "running")
	count(c.Queued, "queued")
	count(c.Decisions, "to approve")
	count(c.Questions, "to answer")
	count(c.Failed, "failed")
	count(c.Unread, "unread")
	return cmp.Or(strings.Join(parts, ", "), "idle")
}
