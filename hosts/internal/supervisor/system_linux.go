package supervisor

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// inheritsOrphans means that a tree has gone exactly when its supervisor has no children.
const inheritsOrphans = true

// executable names the running binary even after an upgrade has replaced or removed it.
func executable() (string, error) { return "/proc/self/exe", nil }

func becomeSupervisor() error {
	// Without a name, top shows "exe". This one is out of reach of "killall agenticmail".
	_ = os.WriteFile("/proc/self/comm", []byte("turn-supervisor"), 0)
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

// programAttr asks for SIGTERM when the supervisor dies. If the daemon has died
// too, that is all that stops the CLI until the account's next turn.
func programAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
}

func processTable() []process {
	entries, _ := os.ReadDir("/proc")
	var table []process
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, ok := inspect(pid); ok {
				table = append(table, p)
			}
		}
	}
	return table
}

// inspect reads the fields that proc_pid_stat(5) numbers 3, 4, 5 and 22. They
// follow the command's name, which may itself hold spaces and brackets.
func inspect(pid int) (process, bool) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if err != nil || len(fields) < 20 {
		return process{}, false
	}
	p := process{pid: pid, zombie: fields[0] == "Z"}
	p.parent, _ = strconv.Atoi(fields[1])
	p.group, _ = strconv.Atoi(fields[2])
	p.born, _ = strconv.ParseInt(fields[19], 10, 64)
	return p, true
}

// environment returns NUL-terminated entries, or nothing if they may not be read.
func environment(pid int) []byte {
	env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	return env
}
