package supervisor

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"agenticmail/internal/sys/proc"
)

// inheritsOrphans is false because macOS gives every orphan to launchd.
const inheritsOrphans = false

// executable is a path, so after an upgrade in place it names the newer
// binary. That one must go on understanding this one's orders.
func executable() (string, error) { return os.Executable() }

func becomeSupervisor() error { return nil }

func programAttr() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func processTable() []proc.Info {
	rows, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Geteuid())
	var table []proc.Info
	for i := range rows {
		if p, ok := proc.Inspect(int(rows[i].Proc.P_pid)); ok {
			table = append(table, p)
		}
	}
	return table
}

// environment returns NUL-terminated arguments and entries, or nothing if they may not be read.
func environment(pid int) []byte {
	env, _ := unix.SysctlRaw("kern.procargs2", pid)
	return env
}
