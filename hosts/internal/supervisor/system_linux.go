package supervisor

import (
	"fmt"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"agenticmail/internal/sys/proc"
)

// inheritsOrphans means that a tree has gone exactly when its supervisor has no children.
const inheritsOrphans = true

// executable names the running binary even after an upgrade has replaced or removed it.
func executable() (string, error) { return "/proc/self/exe", nil }

func becomeSupervisor() error {
	// Without a name, top shows "exe". This one is out of reach of "killall agenticmail".
	_ = os.WriteFile("/proc/self/comm", []byte("turn-supervisor"), 0)
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("this system refuses PR_SET_CHILD_SUBREAPER, as an old qemu does, so a turn's processes could outlive it: %w", err)
	}
	return nil
}

// programAttr asks for SIGTERM when the supervisor dies. If the daemon has died
// too, that is all that stops the CLI until the account's next turn.
func programAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
}

func processTable() []proc.Info {
	entries, _ := os.ReadDir("/proc")
	var table []proc.Info
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, ok := proc.Inspect(pid); ok {
				table = append(table, p)
			}
		}
	}
	return table
}

// environment returns NUL-terminated entries, or nothing if they may not be read.
func environment(pid int) []byte {
	env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	return env
}
