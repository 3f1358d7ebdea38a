package rig

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// Outside runs fn with a T of its own, for a program that is no test, and
// reports whether it passed.
func Outside(fn func(T)) bool {
	t := new(programT)
	t.run(func() { fn(t) })
	for _, cleanup := range slices.Backward(t.cleanups) {
		t.run(cleanup)
	}
	return !t.Failed()
}

type programT struct {
	failed   atomic.Bool
	mu       sync.Mutex
	cleanups []func()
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
	runtime.Goexit()
}

func (t *programT) Cleanup(fn func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cleanups = append(t.cleanups, fn)
}
