package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/jobs"
	"agenticmail/internal/admin/turns"
	"agenticmail/internal/door/api"
	"agenticmail/internal/home"
)

const watchJobCommand = "watch-job"

// watchJob is what runs in the window. It only looks on, so closing it changes nothing.
func (a *app) watchJob() *cobra.Command {
	cmd := a.command(watchJobCommand+" ID", "Show every step of a job until it ends", 1, 1, func(ctx context.Context, args []string) error {
		job, err := api.Job.Call(ctx, a.client, admin.Ref{ID: args[0]})
		if err != nil {
			return err
		}
		a.say("%s %s", a.style.Bold(job.ID), line(job.Subject))
		return api.Follow.Each(ctx, a.client, admin.ByID{ID: job.Request}, func(u turns.Update) error {
			progress{out: a.out, style: a.style, whole: true}.print(u)
			return nil
		})
	})
	cmd.Hidden = true
	return cmd
}

// openJobWindow shows a job beside this terminal. The job goes on if it cannot.
func (a *app) openJobWindow(job jobs.Job) {
	warn := func(err error) {
		if err != nil {
			fmt.Fprintf(os.Stderr, "No window opened: %s. `agenticmail tail %s -f` shows the same.\n", line(err.Error()), job.ID)
		}
	}
	cmd, err := a.windowCommand(job)
	if err == nil {
		// The window outlives a Ctrl-C here, and holds none of our output open.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		err = cmd.Start()
	}
	if err != nil {
		warn(err)
		return
	}
	go func() {
		if err := cmd.Wait(); err != nil {
			warn(fmt.Errorf("%s: %w", cmd, err))
		}
	}()
}

// windowCommand passes the watcher on as separate arguments, which neither
// tmux nor the shell reads as a command line.
func (a *app) windowCommand(job jobs.Job) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// A new window gets its server's environment, not ours.
	watcher := []string{"env", home.Env + "=" + string(a.home), self, watchJobCommand, job.ID}
	if os.Getenv("TMUX") != "" {
		return exec.Command("tmux", slices.Concat([]string{"split-window", "-d", "-h", "--"}, watcher)...), nil
	}
	cfg, err := a.loadConfig()
	if err != nil {
		return nil, err
	}
	terminal := strings.TrimSpace(cfg.Terminal)
	if terminal == "" {
		return nil, errors.New(`--watch needs tmux, or a line such as terminal = "alacritty -e" in config.toml`)
	}
	return exec.Command("/bin/sh", slices.Concat([]string{"-c", terminal + ` "$@"`, "sh"}, watcher)...), nil
}
