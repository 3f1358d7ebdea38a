package main

import (
	"os/exec"
	"strconv"
	"strings"

	"agenticmail/internal/testkit/rig"
)

// process is a line of ps.
type process struct {
	pid, parent int
	// started tells a process from a later one with the same id.
	started, args string
}

func (p process) is(other process) bool { return p.pid == other.pid && p.started == other.started }

// processes lists all that have not exited.
func processes(t rig.T) (all []process) {
	ps := exec.Command("ps", "-axww", "-o", "pid=,ppid=,stat=,lstart=,args=")
	ps.Env = []string{"LC_ALL=C"}
	out, err := ps.Output()
	check(t, err)
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		if len(fields) < 9 || fields[2][0] == 'Z' {
			continue
		}
		pid, _ := strconv.Atoi(fields[0])
		parent, _ := strconv.Atoi(fields[1])
		all = append(all, process{pid, parent, strings.Join(fields[3:8], " "), strings.Join(fields[8:], " ")})
	}
	return all
}

func descendants(all []process, of int) (found []process) {
	for _, p := range all {
		if p.parent == of {
			found = append(append(found, p), descendants(all, p.pid)...)
		}
	}
	return found
}
