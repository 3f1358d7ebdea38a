package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/status"
	"agenticmail/internal/config"
	"agenticmail/internal/daemon"
	"agenticmail/internal/door/api"
)

const (
	// pollEvery is how often start and stop look at a daemon that cannot signal them.
	pollEvery = 20 * time.Millisecond
	// maxLog is the size at which start sets the log aside and begins a new one.
	maxLog = 16 << 20
)

func (a *app) serve() *cobra.Command {
	return a.command("serve", "Run the daemon in the foreground", 0, 0, func(ctx context.Context, _ []string) error {
		ctx, restore := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer restore()
		defer context.AfterFunc(ctx, func() {
			restore()
			slog.Info("draining; a second signal stops at once, and loses no mail")
		})()
		// A closed pipe on standard output is no reason to stop serving.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		return daemon.Run(ctx, daemon.Options{Home: a.home, Hosts: a.hosts, Ready: func(running *admin.Admin) {
			if now, err := status.Brief(ctx, running, admin.None{}); err == nil {
				a.greet(now)
			}
		}})
	})
}

// greet says where the daemon listens, what keeps its hosts from running, and what to try next.
func (a *app) greet(now status.Status) {
	a.headline(now)
	a.hostTable(now)
	for _, account := range now.Accounts {
		a.say("\nTry, in any terminal:")
		if account.Host == "" {
			a.say("  %s   (once that CLI is installed)", a.style.Cyan("agenticmail account set assistant --host "+strings.Join(a.hosts.Main(), "|")))
		}
		a.say("  %s", a.style.Cyan(`agenticmail send assistant "What can you do for me?" --wait`))
		if len(now.Mailboxes) == 0 {
			a.say("  %s   (to mail agents from your phone)", a.style.Cyan("agenticmail setup"))
		}
		a.say("  %s   (settings for a mail client)", a.style.Cyan("agenticmail account password operator"))
	}
}

func (a *app) start() *cobra.Command {
	return a.command("start", "Run the daemon in the background", 0, 0, func(ctx context.Context, _ []string) error {
		started, err := a.ensureDaemon(ctx)
		if err != nil {
			return err
		}
		if !started {
			a.say("The daemon is already running in %s.", a.home)
			return nil
		}
		return show(ctx, a, api.Brief, admin.None{}, a.greet)
	})
}

// ensureDaemon is ensureDaemonFrom with the running program.
func (a *app) ensureDaemon(ctx context.Context) (started bool, err error) {
	self, err := os.Executable()
	if err != nil {
		return false, err
	}
	return a.ensureDaemonFrom(ctx, self)
}

// ensureDaemonFrom starts `program serve` in the background unless a daemon runs,
// and returns once it accepts mail.
func (a *app) ensureDaemonFrom(ctx context.Context, program string) (started bool, err error) {
	if _, err := api.Process.Call(ctx, a.client, admin.None{}); err == nil {
		return false, nil
	}
	log, err := a.openLog()
	if err != nil {
		return false, err
	}
	defer log.Close()
	// Starters take turns, so that one whose daemon loses finds the winner's listening.
	starting := flock.New(log.Name())
	if err := starting.Lock(); err != nil {
		return false, err
	}
	defer starting.Close()
	from, _ := log.Seek(0, io.SeekEnd)
	cmd := exec.Command(program, "serve")
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return false, err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	for gone := false; ; {
		if process, err := api.Process.Call(ctx, a.client, admin.None{}); err == nil {
			return process.PID == cmd.Process.Pid, nil
		} else if gone {
			said, _ := io.ReadAll(io.NewSectionReader(log, from, 8<<10))
			return false, errors.New("the daemon did not start: " + strings.TrimPrefix(string(said), "agenticmail: "))
		}
		select {
		case <-exited:
			gone = true
		case <-ctx.Done():
			return false, ctx.Err()
		case <-time.After(pollEvery):
		}
	}
}

func (a *app) openLog() (*os.File, error) {
	if err := a.home.Make(); err != nil {
		return nil, err
	}
	name := a.home.LogFile()
	if info, err := os.Stat(name); err == nil && info.Size() > maxLog {
		if err := os.Rename(name, name+".old"); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
}

func (a *app) stop() *cobra.Command {
	return a.command("stop", "Stop the daemon, once its running turns have drained", 0, 0, func(ctx context.Context, _ []string) error {
		stopped, err := a.stopDaemon(ctx)
		if stopped {
			a.say("Stopped.")
		} else if err == nil {
			a.say("The daemon is not running.")
		}
		return err
	})
}

func (a *app) reload() *cobra.Command {
	return call(a, "reload", "Apply config.toml to the running daemon", api.Reload, func(config.Dispatcher) {
		a.say("Applied. Only domain, database, node, [listen], [tls] and a host's command wait for a restart.")
	})
}

// stopDaemon returns once the daemon, if one runs, has exited.
func (a *app) stopDaemon(ctx context.Context) (stopped bool, err error) {
	if _, err := api.Stop.Call(ctx, a.client, admin.None{}); errors.Is(err, api.ErrNoDaemon) {
		return false, nil
	} else if err != nil && !errors.Is(err, api.ErrLost) {
		return false, err
	}
	for slow := time.After(2 * time.Second); ; {
		if unlock, err := daemon.Lock(a.home); err == nil {
			unlock()
			return true, nil
		}
		// A service manager may have started the next one already.
		if process, err := api.Process.Call(ctx, a.client, admin.None{}); err == nil && !process.Draining {
			return true, nil
		}
		select {
		case <-slow:
			fmt.Fprintln(os.Stderr, "Waiting for running turns to finish…")
		case <-time.After(pollEvery):
		}
	}
}
