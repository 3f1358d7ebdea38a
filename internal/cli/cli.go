// Package cli is the operator's commands. They hold no rules of their own:
// they call the daemon through its socket and show what it says.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin"
	"agenticmail/internal/config"
	"agenticmail/internal/daemon"
	"agenticmail/internal/door/api"
	"agenticmail/internal/home"
	"agenticmail/internal/text/term"
)

// Exit codes beside 0. Commands with further ones return an exit.
const (
	exitFailure = 1
	exitUsage   = 64
	// exitQuestion is sysexits(3)'s EX_TEMPFAIL: the work goes on once its question is answered.
	exitQuestion = 75
)

// exit is an error with its own exit code. Without err it prints nothing.
type exit struct {
	code int
	err  error
}

func (e exit) Error() string {
	if e.err == nil {
		return ""
	}
	return e.err.Error()
}

func usageError(format string, args ...any) error {
	return exit{exitUsage, fmt.Errorf(format, args...)}
}

// Run runs a command tree on the process's arguments and gives the exit code.
func Run(root *cobra.Command) int {
	root.SilenceErrors, root.SilenceUsage = true, true
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	// Every command's own error is an exit, so any other is cobra's, about usage.
	failure, ok := errors.AsType[exit](err)
	if !ok {
		failure = exit{exitUsage, err}
	}
	// err may join several failures, of which the first exit gives the code.
	if message := strings.TrimSpace(term.Clean(err.Error())); message != "" {
		fmt.Fprintf(os.Stderr, "%s %s\n", term.For(os.Stderr).Red(root.Name()+":"), message)
	}
	if failure.code == exitUsage {
		fmt.Fprintf(os.Stderr, "`%s --help` shows the usage.\n", cmd.CommandPath())
	}
	return failure.code
}

// app is what every command works with.
type app struct {
	hosts  daemon.Hosts
	home   home.Dir
	client *api.Client
	out    io.Writer
	style  term.Style
	// running is the command that runs, and json its --json flag.
	running *cobra.Command
	json    bool
}

func newApp(hosts daemon.Hosts) *app {
	return &app{hosts: hosts, out: os.Stdout, style: term.For(os.Stdout)}
}

// command makes a command that takes between least and most arguments.
func (a *app) command(use, short string, least, most int, run func(ctx context.Context, args []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: between(least, most),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if a.home, err = home.Find(); err == nil {
				a.running, a.client = cmd, api.NewClient(a.home)
				err = run(cmd.Context(), args)
			}
			if _, ok := errors.AsType[exit](err); ok || err == nil {
				return err
			}
			return exit{exitFailure, err}
		},
	}
}

func (a *app) loadConfig() (*config.Config, error) { return config.Load(a.home, a.hosts.Names()) }

// changed reports whether a flag is on the command line.
func (a *app) changed(flag string) bool { return a.running.Flags().Changed(flag) }

// between says what a command takes, where cobra would only count.
func between(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing: %s", cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("%q is an argument too many (text with spaces needs quotes): %s", args[most], cmd.UseLine())
		}
		return nil
	}
}

// group makes a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}

// withJSON gives a command the --json flag that show obeys.
func (a *app) withJSON(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON")
	return cmd
}

// show calls a route and prints its answer: as JSON if asked, else through plain.
func show[In, Out any](ctx context.Context, a *app, route api.Route[In, Out], in In, plain func(Out)) error {
	out, err := route.Call(ctx, a.client, in)
	if err != nil {
		return err
	}
	return a.present(out, func() { plain(out) })
}

// call makes a command that takes no argument, and shows a route's answer.
func call[Out any](a *app, use, short string, route api.Route[admin.None, Out], plain func(Out)) *cobra.Command {
	return a.command(use, short, 0, 0, func(ctx context.Context, _ []string) error { return show(ctx, a, route, admin.None{}, plain) })
}

// callNamed is call for a command whose argument is a name.
func callNamed[Out any](a *app, use, short string, route api.Route[admin.Named, Out], plain func(Out)) *cobra.Command {
	return a.command(use, short, 1, 1, func(ctx context.Context, args []string) error {
		return show(ctx, a, route, admin.Named{Name: args[0]}, plain)
	})
}

// presentResult is present for a result that decides the exit code.
func (a *app) presentResult(v any, failed bool, plain func()) error {
	if err := a.present(v, plain); err != nil || !failed {
		return err
	}
	return exit{code: exitFailure}
}

func (a *app) present(v any, plain func()) error {
	if !a.json {
		plain()
		return nil
	}
	encoder := json.NewEncoder(a.out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

func (a *app) say(format string, args ...any) { fmt.Fprintf(a.out, format+"\n", args...) }
