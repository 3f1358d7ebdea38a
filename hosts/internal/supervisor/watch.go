package supervisor

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// scanEvery is how often a supervisor that inherits no orphans looks for new
// processes, so as to know them while their parents still live.
const scanEvery = 200 * time.Millisecond

// watch is one command inside its supervisor.
type watch struct {
	*server
	tree *tree
	// pid is the program's, from its start until it has been reaped.
	pid     int
	wrapper bool
	result  Result

	// These say when the leash ends, when the program gets SIGTERM, and when
	// everything gets SIGKILL.
	leash, term, kill alarm
}

// supervise runs the command in o and returns when its tree has gone.
func (s *server) supervise(o order) report {
	w := &watch{server: s, tree: &tree{parent: os.Getpid()}, result: Result{Code: noCode}}
	if !inheritsOrphans {
		w.tree.mark = o.Mark
	}
	w.leash.set(o.Until)

	lock, err := openLock(o.Job.Lock)
	defer lock.close()
	if err == nil {
		err = w.start(o, lock)
	}
	for _, fd := range o.stdio {
		syscall.Close(fd)
	}
	if err != nil {
		return report{Failure: err.Error()}
	}
	if w.pid == 0 {
		return report{Result: Result{Code: noCode, Stopped: true}}
	}
	s.tell(report{Started: true})

	if w.follow() || w.killAll() {
		lock.clear()
	} else {
		w.result.Trouble = "some of the turn's processes could not be killed"
		s.leaving = true // They would be taken for the next command's.
	}
	return report{Result: w.result}
}

// start waits for the lock and starts the program, unless the command is stopped first.
func (w *watch) start(o order, lock *lockFile) error {
	if w.unfit != nil {
		return w.unfit
	}
	for {
		held, err := lock.try()
		if err != nil {
			return err
		}
		if held {
			break
		}
		if w.step(time.After(retryEvery)); w.result.Stopped {
			return nil
		}
	}
	if err := lock.claim(o.Mark); err != nil {
		return err
	}
	// Claiming may have taken a while, and the leash been lengthened meanwhile.
	for w.leash.passed() && !w.result.Stopped {
		w.step(nil)
	}
	if w.result.Stopped {
		return nil
	}

	// Environ drops all but the last of each name.
	env := (&exec.Cmd{Env: append(o.Job.Env, o.Mark.variable())}).Environ()
	attr := &syscall.ProcAttr{Dir: o.Job.Dir, Env: env, Sys: programAttr()}
	for _, fd := range o.stdio {
		attr.Files = append(attr.Files, uintptr(fd))
	}
	pid, err := syscall.ForkExec(o.Job.Path, append([]string{o.Job.Path}, o.Job.Args...), attr)
	if err != nil {
		return fmt.Errorf("exec %s in %s: %w", o.Job.Path, o.Job.Dir, err)
	}
	w.pid, w.wrapper = pid, o.Job.Wrapper
	w.tree.groups = map[int]bool{pid: true}
	return nil
}

// follow returns true when the tree has gone, or false when it is time to kill it.
func (w *watch) follow() bool {
	var scan <-chan time.Time
	if !inheritsOrphans {
		scan = time.Tick(scanEvery)
	}
	for w.pid != 0 {
		if w.kill.passed() {
			return false
		}
		w.step(scan)
	}
	if w.gone() {
		return true
	}
	w.tree.signal(syscall.SIGTERM)
	w.kill.noLaterThan(strayGrace)
	for !w.gone() {
		if w.kill.passed() {
			return false
		}
		w.step(scan)
	}
	return true
}

// step waits for one thing to happen, a tick at the latest, and acts on it.
func (w *watch) step(tick <-chan time.Time) {
	select {
	case o, ok := <-w.orders:
		w.applyOrder(o, ok)
	case <-w.quit:
		w.leaving = true
		w.stop()
	case <-w.exits:
		w.reap()
	case <-w.leash.ring:
		w.leashEnded()
	case <-w.term.ring:
		w.terminate()
	case <-w.kill.ring:
	case <-tick:
		if w.pid != 0 {
			w.tree.scan()
		}
	}
}

func (w *watch) applyOrder(o order, daemonLives bool) {
	switch {
	case !daemonLives:
		w.orders, w.leaving = nil, true
		w.stop()
	case o.Stop:
		w.stop()
	case o.Finish:
		w.term.noLaterThan(finishGrace)
	case o.Until.After(w.leash.at):
		w.leash.set(o.Until)
	}
}

// leashEnded first hears any order that is waiting, which may be a renewal.
func (w *watch) leashEnded() {
	for w.leash.passed() {
		select {
		case o, ok := <-w.orders:
			w.applyOrder(o, ok)
		default:
			w.markStopped()
			w.kill.noLaterThan(0)
			return
		}
	}
}

func (w *watch) stop() {
	w.markStopped()
	w.terminate()
}

// markStopped leaves alone the result of a program that has already exited.
func (w *watch) markStopped() {
	w.reap()
	if w.result.Code == noCode {
		w.result.Stopped = true
	}
}

// terminate signals the program alone, and once: a CLI ends its tools in good
// order, which it cannot do if they die under it.
func (w *watch) terminate() {
	if w.pid != 0 && w.kill.at.IsZero() {
		_ = syscall.Kill(w.program(), syscall.SIGTERM)
		w.kill.noLaterThan(stopGrace)
	}
}

// program gives the pid of the program or, if that is a wrapper, of its child.
func (w *watch) program() int {
	if w.wrapper {
		for _, p := range processTable() {
			if p.Parent == w.pid {
				return p.PID
			}
		}
	}
	return w.pid
}

// reap collects the children that have exited, and says whether none is left.
func (w *watch) reap() bool {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case pid <= 0:
			return errors.Is(err, syscall.ECHILD)
		case pid == w.pid && status.Signaled():
			w.pid, w.result.Code = 0, 128+int(status.Signal())
		case pid == w.pid:
			w.pid, w.result.Code = 0, status.ExitStatus()
		}
	}
}

func (w *watch) gone() bool {
	return w.reap() && (inheritsOrphans || w.tree.signal(0) == 0)
}

func (w *watch) killAll() bool {
	// A scan is slow on a busy machine, and another node may be about to take the lane.
	if inheritsOrphans && w.pid != 0 {
		_ = syscall.Kill(-w.pid, syscall.SIGKILL)
	}
	return retryUntil(func() bool {
		w.tree.signal(syscall.SIGKILL)
		return w.gone()
	})
}

// alarm is a deadline that can be both waited for and asked about. The zero
// value never rings.
type alarm struct {
	at   time.Time
	ring <-chan time.Time
}

// set moves at onto the monotonic clock, so that ring and passed always agree.
func (a *alarm) set(at time.Time) {
	if !at.IsZero() {
		now := time.Now()
		a.at = now.Add(at.Sub(now))
		a.ring = time.After(time.Until(a.at))
	}
}

func (a *alarm) noLaterThan(d time.Duration) {
	if at := time.Now().Add(d); a.at.IsZero() || at.Before(a.at) {
		a.set(at)
	}
}

func (a *alarm) passed() bool { return !a.at.IsZero() && !time.Now().Before(a.at) }
