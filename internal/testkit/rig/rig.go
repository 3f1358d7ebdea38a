// Package rig runs the real daemon and commands in a scratch home, with an
// environment built from nothing and a scripted model on loopback.
package rig

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/door/api"
	"agenticmail/internal/home"
	"agenticmail/internal/testkit/clis"
	"agenticmail/internal/testkit/emptystore"
	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/postgres"
)

// T is the part of testing.TB that a rig needs, so that the demo, the soak and
// the benchmarks can use one too.
type T interface {
	Helper()
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Failed() bool
	Cleanup(func())
}

// Patience bounds every wait. It is long, since only a failure ever uses it up.
const Patience = 2 * time.Minute

// Options describe an installation.
type Options struct {
	// Script answers the model's requests. The default says "ok".
	Script func(model.Request) model.Reply
	// StandIn replaces the Codex CLI with a program that starts at once, runs no
	// sandbox, and takes its steps from the same script. It is for tests that
	// need very many turns, or a fault that the real CLI cannot show.
	StandIn bool
	// Config is TOML that goes before the rig's own tables: top-level keys, and
	// any tables but [listen], [dispatcher] and, with StandIn, [hosts.codex].
	Config string
	// Dispatcher holds lines for the [dispatcher] table.
	Dispatcher string
	// Env is added to the environment.
	Env []string
	// Database is a PostgreSQL URL. Rigs with the same one, and each with a
	// Node of its own, are the machines of one system.
	Database string
	Node     string
	// SQLite keeps a test that is about that engine on it, whatever EngineEnv says.
	SQLite bool
}

// EngineEnv is the variable that, set to "postgres", gives every rig a database there.
const EngineEnv = "AGENTICMAIL_TEST_ENGINE"

// Rig is one installation.
type Rig struct {
	T T
	// Dir holds the home and the hosts' scratch homes.
	Dir    string
	Home   home.Dir
	Env    []string
	Model  *model.Server
	Client *api.Client
	// Database is empty on SQLite.
	Database string

	daemon *exec.Cmd
	exited chan struct{}
}

// Start makes an installation and starts its daemon.
func Start(t T, opts Options) *Rig {
	t.Helper()
	r := New(t, opts)
	if r.Database == "" {
		check(t, emptystore.Put(r.Home.Store()))
	}
	r.Serve()
	return r
}

// New makes an installation whose daemon is not yet running. Its listeners
// take any free port.
func New(t T, opts Options) *Rig {
	t.Helper()
	dir, err := os.MkdirTemp("", "rig")
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	if opts.Script == nil {
		opts.Script = func(model.Request) model.Reply { return model.Say("ok") }
	}
	r := &Rig{T: t, Dir: dir, Home: home.Dir(filepath.Join(dir, "agenticmail")), Model: model.Start(opts.Script)}
	t.Cleanup(r.Model.Close)
	r.Env, err = clis.Env(dir, r.Model.URL)
	check(t, err)
	// The race detector would otherwise wait a second at every exit.
	r.Env = slices.Concat(r.Env, []string{home.Env + "=" + string(r.Home), "GORACE=atexit_sleep_ms=0 halt_on_error=1"}, opts.Env)
	r.Client = api.NewClient(r.Home)

	if r.Database = opts.Database; r.Database == "" && !opts.SQLite && os.Getenv(EngineEnv) == "postgres" {
		r.Database = postgres.Database(t)
	}
	config := setting("database", r.Database) + setting("node", opts.Node) + opts.Config + "\n[listen]\nsmtp = '127.0.0.1:0'\nimap = '127.0.0.1:0'\nhttp = '127.0.0.1:0'\n[dispatcher]\n" + opts.Dispatcher + "\n"
	if opts.StandIn {
		config += fmt.Sprintf("hosts = ['codex']\n[hosts.codex]\ncheck = false\ncommand = %q\n", Binary(t, "standin"))
	}
	check(t, r.Home.Make())
	check(t, os.WriteFile(r.Home.ConfigFile(), []byte(config), 0o600))
	if !opts.StandIn {
		r.trustCLIs()
	}
	t.Cleanup(r.finish)
	if program, ok := t.(*programT); ok {
		program.add(r)
	}
	return r
}

func setting(key, value string) string {
	if value == "" {
		return ""
	}
	return fmt.Sprintf("%s = %q\n", key, value)
}

func check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Serve starts the daemon, and returns once it accepts mail.
func (r *Rig) Serve() {
	r.T.Helper()
	log, err := os.OpenFile(r.Home.LogFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	check(r.T, err)
	defer log.Close()
	daemon, exited := r.Command("agenticmail", "serve"), make(chan struct{})
	daemon.Stdout, daemon.Stderr = log, log
	check(r.T, daemon.Start())
	go func() {
		_ = daemon.Wait() // finish reads the log for anything untoward
		close(exited)
	}()
	r.daemon, r.exited = daemon, exited
	r.Until("the daemon answers", func() bool {
		select {
		case <-exited:
			r.T.Fatalf("the daemon exited")
		default:
		}
		_, err := api.Process.Call(context.Background(), r.Client, admin.None{})
		return err == nil
	})
}

// PID is the process id of the daemon that Serve started.
func (r *Rig) PID() int { return r.daemon.Process.Pid }

// Signal signals the daemon that Serve started.
func (r *Rig) Signal(sig syscall.Signal) { _ = r.daemon.Process.Signal(sig) } // it may have exited

// Kill ends the daemon with SIGKILL.
func (r *Rig) Kill() {
	r.Signal(syscall.SIGKILL)
	<-r.exited
}

// Stop ends the daemon with SIGTERM, and gives its exit code once it has drained.
func (r *Rig) Stop() int {
	r.Signal(syscall.SIGTERM)
	<-r.exited
	return r.daemon.ProcessState.ExitCode()
}

// Log is all that the daemon has printed.
func (r *Rig) Log() string {
	log, _ := os.ReadFile(r.Home.LogFile())
	return string(log)
}

// finish ends whichever daemon runs in the home, and fails if one has crashed
// or has left the store unsound.
func (r *Rig) finish() {
	if r.daemon != nil {
		r.Kill()
	}
	// A daemon that a command started in the background is ours too.
	if process, err := api.Process.Call(context.Background(), r.Client, admin.None{}); err == nil {
		_ = syscall.Kill(process.PID, syscall.SIGKILL) // it may have just exited
	}
	r.verify()
	log := r.Log()
	if strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
		r.T.Errorf("the daemon crashed")
	}
	if r.T.Failed() {
		r.T.Logf("the daemon's log:\n%s", log[max(0, len(log)-8000):])
	}
}

// Until waits for a condition.
func (r *Rig) Until(what string, holds func() bool) {
	r.T.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 5 * time.Millisecond; !holds(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			r.T.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}

// Command prepares one of the project's programs to run in this installation.
func (r *Rig) Command(program string, args ...string) *exec.Cmd {
	r.T.Helper()
	cmd := exec.Command(Binary(r.T, program), args...)
	cmd.Env, cmd.Dir = r.Env, r.Dir
	return cmd
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Exec runs a prepared command to its end, whatever its exit code.
func (r *Rig) Exec(cmd *exec.Cmd) Result {
	r.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	check(r.T, cmd.Start())
	defer time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); err != nil {
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			check(r.T, err)
		}
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Try runs agenticmail, whatever its exit code.
func (r *Rig) Try(args ...string) Result {
	r.T.Helper()
	return r.Exec(r.Command("agenticmail", args...))
}

// Run runs agenticmail, which must succeed, and gives its standard output.
func (r *Rig) Run(args ...string) string {
	r.T.Helper()
	result := r.Try(args...)
	if result.Code != 0 {
		r.T.Fatalf("agenticmail %q: exit %d\n%s", args, result.Code, cmp.Or(result.Stderr, result.Stdout))
	}
	return result.Stdout
}

// JSON runs agenticmail with --json and decodes what it prints.
func JSON[Out any](r *Rig, args ...string) Out {
	r.T.Helper()
	var out Out
	check(r.T, json.Unmarshal([]byte(r.Run(append(args, "--json")...)), &out))
	return out
}

// Call calls the API, which must succeed. It is much quicker than a command.
func Call[In, Out any](r *Rig, route api.Route[In, Out], in In) Out {
	r.T.Helper()
	out, err := route.Call(context.Background(), r.Client, in)
	check(r.T, err)
	return out
}
