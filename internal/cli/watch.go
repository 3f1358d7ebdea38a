package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"agenticmail/internal/admin/status"
	"agenticmail/internal/door/api"
	"agenticmail/internal/sys/wait"
	"agenticmail/internal/text/term"
)

// watchStatus redraws the status every second until it is interrupted. It
// outlasts a restart of the daemon.
func (a *app) watchStatus(ctx context.Context) error {
	screen, ok := term.OpenScreen(os.Stdout)
	if !ok {
		return usageError("--watch needs a terminal; a script can call `agenticmail status --json`")
	}
	defer screen.Close()
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	for ctx.Err() == nil {
		var frame strings.Builder
		a.out = &frame
		if now, err := api.Summary.Call(ctx, a.client, status.SummaryQuery{}); err != nil {
			a.say("%s", a.style.Yellow(line(err.Error())))
		} else {
			a.printStatus(now)
		}
		screen.Draw(frame.String(), a.style.Dim(fmt.Sprint(time.Now().Format(time.TimeOnly), "  Ctrl-C ends this view")))
		wait.Sleep(ctx, time.Second)
	}
	return nil
}
