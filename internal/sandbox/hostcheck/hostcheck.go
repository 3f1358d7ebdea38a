// Package hostcheck finds out whether a host's CLI still keeps to its sandbox
// after it has updated itself. It runs the CLI against a scripted model, in a
// scratch home, so it needs no sign-in and spends no tokens.
//
// The latest result is a file in the home, with the identity of the program that
// it is for. So it is one machine's, the daemon and the doctor share it, and a
// restored backup does not bring it along.
package hostcheck

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"agenticmail/hosts"
	"agenticmail/internal/home"
	"agenticmail/internal/sys/atomicfile"
	"agenticmail/internal/text/term"
)

const (
	maxRetryPause = time.Hour
	lockPoll      = 50 * time.Millisecond
	// maxFault bounds a CLI's output in a record.
	maxFault = 400
)

// Checker checks one host. It holds no state, so make one for each use. For a
// host that has nothing to check, every record is the zero one.
type Checker struct {
	Home home.Dir
	Host hosts.Host
	// Env is the daemon's environment, free of its secrets.
	Env []string
	// Backoff is the wait after the first inconclusive check. Each further wait is four times as long.
	Backoff time.Duration
}

// saved is a record, with the identity of its program.
type saved struct {
	Record
	Program string `json:"program"`
	// Judged is set once any version has passed or failed, which shows that this CLI can be checked.
	Judged bool `json:"judged,omitempty"`
}

// Last gives the record of the CLI as it is now, if there is one. It starts no process.
func (c Checker) Last() Record {
	if program := c.program(); program != "" {
		if last := c.load(); last.Program == program {
			return last.Record
		}
	}
	return Record{}
}

// Settled reports whether the CLI has passed, or there is nothing to check.
func (c Checker) Settled() bool { return c.Last().Result == Passed || c.program() == "" }

// Ensure checks the CLI if it has changed, or if another try is due. Otherwise it
// starts no process. The error says that ctx has ended.
func (c Checker) Ensure(ctx context.Context) (Record, error) {
	if last := c.Last(); last.stands() {
		return last, nil
	}
	return c.checkUnless(ctx, Record.stands)
}

// Run checks the CLI whatever is known of it. The error says that ctx has ended.
func (c Checker) Run(ctx context.Context) (Record, error) {
	return c.checkUnless(ctx, func(Record) bool { return false })
}

// checkUnless runs one check at a time. Those who have waited for it may be content with its record.
func (c Checker) checkUnless(ctx context.Context, stands func(Record) bool) (Record, error) {
	if c.program() == "" {
		return Record{}, nil
	}
	unlock, err := c.lock(ctx)
	if err != nil {
		return Record{Result: Inconclusive, At: time.Now(), Fault: err.Error()}, ctx.Err()
	}
	defer unlock()
	last := c.Last()
	if stands(last) {
		return last, nil
	}
	program, before := c.program(), c.load()
	r := c.check(ctx, before)
	if ctx.Err() != nil {
		return Record{}, ctx.Err()
	}
	if c.program() != program {
		r.Result, r.Fault, r.Good = Inconclusive, "it changed during the check", before.Good
	}
	if last.proved() && !r.proved() {
		return r, nil // what was proved of this program still stands
	}
	if r.Result == Inconclusive || r.Result == NoShell {
		r.Tries = last.Tries + 1
		r.RetryAt = r.At.Add(min(max(c.Backoff, time.Second)<<min(2*last.Tries, 12), maxRetryPause))
	}
	if err := c.save(saved{r, program, before.Judged || r.proved()}); err != nil {
		slog.Error("cannot record a host's check", "host", c.Host.Name(), "error", err)
	}
	return r, nil
}

// check runs a trial. before is what the earlier ones have left.
func (c Checker) check(ctx context.Context, before saved) Record {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	version, err := c.Host.(hosts.Checkable).Version(ctx)
	if err != nil {
		err = fmt.Errorf("it does not tell its version: %w", err)
	} else if err = c.try(ctx, version); err == nil {
		return Record{Result: Passed, Version: version, At: time.Now(), Good: version}
	}
	r := Record{Result: Inconclusive, Version: version, At: time.Now(), Fault: term.Line(err.Error(), maxFault), Good: before.Good}
	switch _, proved := errors.AsType[broken](err); {
	case proved && (before.Judged || !errors.Is(err, errOtherModel)):
		r.Result = Failed
		return r
	case before.Good == "" && errors.Is(err, errNoShell):
		r.Result = NoShell
	case !before.Judged:
		r.Result = Unproved
	}
	if ctx.Err() != nil {
		r.Fault = "the check did not finish in " + trialTimeout.String()
	}
	return r
}

// CompareVersion notices an update that does not show in the program's file, as
// behind a wrapper. The next Ensure then checks the CLI.
func (c Checker) CompareVersion(ctx context.Context) {
	last := c.Last()
	if last.Version == "" {
		return
	}
	if version, err := c.Host.(hosts.Checkable).Version(ctx); err == nil && version != last.Version {
		c.forget(ctx, func(r Record) bool { return r.Version != version })
	}
}

// Retry has the next Ensure check a CLI that holds work up.
func (c Checker) Retry(ctx context.Context) { c.forget(ctx, Record.Holds) }

// forget drops the record if it is stale, all but what the next check needs.
func (c Checker) forget(ctx context.Context, stale func(Record) bool) {
	if !stale(c.Last()) {
		return
	}
	unlock, err := c.lock(ctx)
	if err == nil {
		defer unlock()
		if last := c.load(); stale(last.Record) {
			err = c.save(saved{Record: Record{Good: last.Good}, Judged: last.Judged})
		}
	}
	if err != nil && ctx.Err() == nil {
		slog.Error("cannot have a host checked again", "host", c.Host.Name(), "error", err)
	}
}

// Trust records the CLI's file as passed, with no check.
func (c Checker) Trust() error {
	return c.save(saved{Record: Record{Result: Passed, At: time.Now()}, Program: c.program()})
}

// program identifies the CLI's file, and is empty if there is nothing to check.
func (c Checker) program() string {
	host, ok := c.Host.(hosts.Checkable)
	if !ok {
		return ""
	}
	path, err := host.Program()
	if err != nil {
		return ""
	}
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Sys().(*syscall.Stat_t).Ino, info.Size(), info.ModTime().UnixNano())
}

// load takes a record that is missing or damaged for none.
func (c Checker) load() (s saved) {
	if data, err := os.ReadFile(c.file()); err != nil || json.Unmarshal(data, &s) != nil {
		return saved{}
	}
	return s
}

func (c Checker) save(s saved) error {
	if err := os.MkdirAll(filepath.Dir(c.file()), 0o700); err != nil {
		return err
	}
	return atomicfile.WriteJSON(c.file(), s)
}

func (c Checker) file() string { return c.Home.HostCheck(c.Host.Name()) }

func (c Checker) lock(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(c.file()), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(c.file() + ".lock")
	_, err = lock.TryLockContext(ctx, lockPoll)
	return func() { lock.Close() }, err
}
