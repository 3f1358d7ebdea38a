package rig

import (
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// Outside runs fn with a T of its own, for a program that is no test, and
// reports whether it passed.
func Outside(fn func(T)) bool {
	t := new(programT)
	t.run(func() { fn(t) })
	return t.cleanUp()
}

// OutsideWithin is Outside with a deadline. If that passes, or fn gives up, it
// prints the goroutines of this process and of its daemons, which ends those.
func OutsideWithin(limit time.Duration, fn func(T)) bool {
	t, done := new(programT), make(chan struct{})
	t.beforeFatal = sync.OnceFunc(t.dumpGoroutines)
	go func() {
		defer close(done)
		fn(t)
	}()
	select {
	case <-done:
	case <-time.After(limit):
		t.Errorf("there is no result after %s", limit)
		t.beforeFatal()
	}
	return t.cleanUp()
}

func (t *programT) dumpGoroutines() {
	_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 1) // there is nowhere else to report it
	t.mu.Lock()
	rigs := t.rigs
	t.mu.Unlock()
	for _, r := range rigs {
		if r.daemon == nil {
			continue
		}
		logged := len(r.Log())
		r.Signal(syscall.SIGQUIT)
		r.Signal(syscall.SIGCONT)
		<-r.exited
		t.Logf("the daemon in %s:\n%s", r.Home, r.Log()[logged:])
	}
}

func (t *programT) add(r *Rig) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rigs = append(t.rigs, r)
}

func (t *programT) cleanUp() (passed bool) {
	for _, cleanup := range slices.Backward(t.cleanups) {
		t.run(cleanup)
	}
	return !t.Failed()
}

type programT struct {
	failed      atomic.Bool
	mu          sync.Mutex
	cleanups    []func()
	rigs        []*Rig
	beforeFatal func()
}

// run gives fn a goroutine of its own, for Fatalf to end.
func (*programT) run(fn func()) {
	var running sync.WaitGroup
	running.Go(fn)
	running.Wait()
}

func (*programT) Helper()                         {}
func (*programT) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
func (t *programT) Failed() bool                  { return t.failed.Load() }

func (t *programT) Errorf(format string, args ...any) {
	t.failed.Store(true)
	t.Logf(format, args...)
}

func (t *programT) Fatalf(format string, args ...any) {
	t.Errorf(format, args...)
	if t.beforeFatal != nil {
		t.beforeFatal()
	}
	runtime.Goexit()
}

func (t *programT) Cleanup(fn func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cleanups = append(t.cleanups, fn)
}
