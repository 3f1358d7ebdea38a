package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"agenticmail/internal/admin"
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
		if status, err := api.Status.Call(ctx, a.client, admin.None{}); err != nil {
			a.say("%s", a.style.Yellow(line(err.Error())))
		} else {
			a.printStatus(status)
		}
		screen.Draw(frame.String(), a.style.Dim(fmt.Sprint(time.Now().Format(time.TimeOnly), "  Ctrl-C ends this view")))
		wait.Sleep(ctx, time.Second)
	}
	return nil
}
