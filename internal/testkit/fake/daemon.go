// Package fake runs the whole daemon inside a test's own process, with a host
// that starts no CLI. The test plays each turn, so the rules of dispatch are
// tested in milliseconds:
//
//	d := fake.Start(t, fake.Options{})
//	sent := d.Send("assistant", "Hello")
//	d.NextTurn().Say("Hello yourself")
//	answer := d.Answer(sent)
//
// A package that uses it has a TestMain that calls Main.
package fake

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"testing"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/daemon"
	"agenticmail/internal/home"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/emptystore"
	"agenticmail/personas"
)

// patience bounds every wait. Only a failure ever uses it up.
const patience = time.Minute

// isolated is set by Main.
var isolated bool

// Main runs a package's tests in an environment built from nothing, since the
// daemon reads this process's.
func Main(m *testing.M) {
	scratch, err := os.MkdirTemp("", "fake")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	env := map[string]string{"HOME": scratch, "PATH": "/usr/bin:/bin", "CI": os.Getenv("CI")}
	os.Clearenv()
	for name, value := range env {
		os.Setenv(name, value)
	}
	slog.SetLogLoggerLevel(slog.LevelError)
	isolated = true
	m.Run()
}

// Options describe an installation.
type Options struct {
	// Config is TOML that goes first: top-level keys, and any tables but [listen] and [dispatcher].
	Config string
	// Dispatcher holds lines for the [dispatcher] table.
	Dispatcher string
	// Host, if set, wraps the fake host, as when a test needs an optional interface.
	Host func(hosts.Host) hosts.Host
}

// Daemon is a running daemon. It begins with the agent "assistant".
type Daemon struct {
	*admin.Admin
	t    *testing.T
	opts Options
	host host
	stop func()
}

// Start makes an installation and runs its daemon. When the test ends, the
// store must be sound.
func Start(t *testing.T, opts Options) *Daemon {
	t.Helper()
	if !isolated {
		t.Fatal("this package's TestMain must call fake.Main")
	}
	d := &Daemon{t: t, opts: opts, host: host{make(chan *Turn)}}
	dir := home.Dir(t.TempDir())
	config := fmt.Sprintf("%s\n[listen]\nsmtp = ''\nimap = ''\nhttp = '127.0.0.1:0'\n[dispatcher]\ndrain = '0s'\n%s\n", opts.Config, opts.Dispatcher)
	d.check(dir.Make())
	d.check(emptystore.Put(dir.Store()))
	d.check(os.WriteFile(dir.ConfigFile(), []byte(config), 0o600))
	d.serve(dir)
	t.Cleanup(func() {
		defer d.stop()
		checks := Look(d, func(tx *store.Tx) []store.Check {
			checks, err := tx.Verify()
			if err != nil {
				t.Errorf("verify: %v", err)
			}
			return checks
		})
		for _, check := range store.Broken(checks) {
			t.Errorf("verify: not true that %s: %v", check.Name, check.Faults)
		}
	})
	return d
}

func (d *Daemon) serve(dir home.Dir) {
	d.t.Helper()
	var h hosts.Host = d.host
	if d.opts.Host != nil {
		h = d.opts.Host(h)
	}
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan *admin.Admin, 1), make(chan error, 1)
	go func() {
		ended <- daemon.Run(ctx, daemon.Options{
			Home: dir, Hosts: daemon.Hosts{func(hosts.Options) hosts.Host { return h }}, Ready: func(a *admin.Admin) { ready <- a },
		})
	}()
	d.stop = func() {
		cancel()
		d.check(<-ended)
	}
	select {
	case d.Admin = <-ready:
	case err := <-ended:
		d.t.Fatalf("the daemon did not start: %v", err)
	}
}

// Restart stops the daemon, which interrupts its turns, and starts it again.
func (d *Daemon) Restart() {
	d.t.Helper()
	d.stop()
	d.serve(d.Home)
}

func (d *Daemon) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

// Do runs one of the operator's operations, which must succeed.
func Do[In, Out any](d *Daemon, operation func(context.Context, *admin.Admin, In) (Out, error), in In) Out {
	d.t.Helper()
	out, err := operation(context.Background(), d.Admin, in)
	d.check(err)
	return out
}

// Look reads the store.
func Look[T any](d *Daemon, fn func(*store.Tx) T) T {
	d.t.Helper()
	found, err := store.Get(context.Background(), d.Store, fn)
	d.check(err)
	return found
}

// Write changes the store, for what would take a door too long.
func (d *Daemon) Write(fn func(*store.Tx) error) {
	d.t.Helper()
	d.check(d.Store.Write(context.Background(), fn))
}

// Until waits for a condition.
func (d *Daemon) Until(what string, holds func() bool) {
	d.t.Helper()
	for pause, deadline := time.Millisecond, time.Now().Add(patience); !holds(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			d.t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}

// NextTurn waits for a turn to start.
func (d *Daemon) NextTurn() *Turn {
	d.t.Helper()
	select {
	case turn := <-d.host.turns:
		return turn
	case <-time.After(patience):
		d.t.Fatal("gave up waiting for a turn")
		return nil
	}
}

// Idle waits until no turn runs and no agent has mail pending.
func (d *Daemon) Idle() {
	d.t.Helper()
	d.Until("all work is done", func() bool {
		return Look(d, func(tx *store.Tx) bool { return len(tx.BusyTurns()) == 0 && len(tx.Backlogs()) == 0 })
	})
}

// Agent adds an agent of the fake host.
func (d *Daemon) Agent(p personas.Persona) {
	d.t.Helper()
	p.Host = HostName
	Do(d, accounts.Add, accounts.NewAccount{Persona: p})
}

// Person adds a person who is no admin, and gives them as a caller.
func (d *Daemon) Person(name string, emails ...string) admin.Caller {
	d.t.Helper()
	Do(d, accounts.Add, accounts.NewAccount{Persona: personas.Persona{Name: name, Emails: emails}, Human: true})
	return admin.Caller{Account: name}
}

// Send mails a text as the operator.
func (d *Daemon) Send(to, text string) mails.Sent {
	d.t.Helper()
	return Do(d, mails.Send, mails.Draft{To: []string{to}, Text: text})
}

// Reply answers a mail in the operator's inbox.
func (d *Daemon) Reply(to mails.Mail, text string) mails.Sent {
	d.t.Helper()
	return Do(d, mails.Send, mails.Draft{Reply: to.UID, Text: text})
}

// Inbox lists an account's mail, newest first.
func (d *Daemon) Inbox(account string) []mails.Item {
	d.t.Helper()
	return Do(d, mails.Inbox, mails.InboxQuery{Account: account})
}

// Answer waits for the answer to one of the operator's mails.
func (d *Daemon) Answer(to mails.Sent) mails.Mail {
	d.t.Helper()
	var uid int64
	d.Until("the answer to "+to.Subject+" arrives", func() bool {
		inbox := d.Inbox(store.Operator)
		if i := slices.IndexFunc(inbox, func(m mails.Item) bool { return m.InReplyTo == to.MessageID && m.Kind == "answer" }); i >= 0 {
			uid = inbox[i].UID
		}
		return uid != 0
	})
	return Do(d, mails.Read, mails.Ref{UID: uid})
}
