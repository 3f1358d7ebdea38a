package supervisor

import (
	"bytes"
	"crypto/rand"
	"os"
	"syscall"
	"time"

	"agenticmail/internal/sys/proc"
)

// A mark is a random word that one command's processes carry in their environment.
type mark string

func newMark() mark { return mark(rand.Text()) }

// variable has the mark in its name, so that a turn inside a turn carries both.
func (m mark) variable() string { return "AGENTICMAIL_TREE_" + string(m) + "=1" }

func (m mark) on(pid int) bool {
	return m != "" && bytes.Contains(environment(pid), []byte(m.variable()+"\x00"))
}

// signalProcess does nothing if the pid has passed to another process. On Linux the
// handle is a pidfd, which leaves no gap between the check and the signal.
func signalProcess(p proc.Info, sig syscall.Signal) {
	handle, err := os.FindProcess(p.PID)
	if err != nil {
		return
	}
	defer handle.Release() //nolint:errcheck // It fails only on Windows.
	if now, ok := proc.Inspect(p.PID); ok && now.Born == p.Born {
		_ = handle.Signal(sig)
	}
}

// tree finds the processes of one command.
type tree struct {
	// The children of parent belong, as does whatever carries mark. Either may be zero.
	parent int
	mark   mark

	// known and groups are the members at the last scan and the process
	// groups that they founded. They hold on to an orphan that has no mark.
	known  map[int]proc.Info
	groups map[int]bool
}

func (t *tree) scan() { t.update(processTable(), t.mark.on) }

// update finds the members in table: those that belong in their own right, and
// all that descend from them.
func (t *tree) update(table []proc.Info, marked func(pid int) bool) {
	var found []proc.Info
	children := map[int][]proc.Info{}
	for _, p := range table {
		children[p.Parent] = append(children[p.Parent], p)
		before, known := t.known[p.PID]
		if known && before.Born == p.Born || t.parent != 0 && p.Parent == t.parent || t.groups[p.Group] || marked(p.PID) {
			found = append(found, p)
		}
	}
	known, groups := map[int]proc.Info{}, map[int]bool{}
	for i := 0; i < len(found); i++ {
		p := found[i]
		if _, seen := known[p.PID]; seen {
			continue
		}
		known[p.PID] = p
		if p.Group == p.PID || t.groups[p.Group] {
			groups[p.Group] = true
		}
		found = append(found, children[p.PID]...)
	}
	t.known, t.groups = known, groups
}

// signal sends sig to every member, and counts those that had not yet died.
func (t *tree) signal(sig syscall.Signal) (alive int) {
	t.scan()
	for _, p := range t.known {
		signalProcess(p, sig)
		if !p.Zombie {
			alive++
		}
	}
	return alive
}

// kill ends a tree that has lost its supervisor. A process shows no mark for a
// moment while it execs, so one empty scan is not proof.
func (t *tree) kill() {
	quiet := 0
	retryUntil(func() bool {
		if quiet++; t.signal(syscall.SIGKILL) > 0 {
			quiet = 0
		}
		return quiet == 2
	})
}

// retryUntil repeats try until it succeeds or killTimeout runs out.
func retryUntil(try func() bool) bool {
	for start := time.Now(); !try(); time.Sleep(retryEvery) {
		if time.Since(start) > killTimeout {
			return false
		}
	}
	return true
}
