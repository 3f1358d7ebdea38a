package supervisor

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// inheritsOrphans is false because macOS gives every orphan to launchd.
const inheritsOrphans = false

// executable is a path, so after an upgrade in place it names the newer
// binary. That one must go on understanding this one's orders.
func executable() (string, error) { return os.Executable() }

func becomeSupervisor() error { return nil }

func programAttr() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func processTable() []process {
	rows, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Geteuid())
	table := make([]process, len(rows))
	for i := range rows {
		table[i] = fromKernel(&rows[i])
	}
	return table
}

func inspect(pid int) (process, bool) {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, false
	}
	return fromKernel(row), true
}

func fromKernel(row *unix.KinfoProc) process {
	const zombie = 5 // SZOMB in <sys/proc.h>
	return process{
		pid:    int(row.Proc.P_pid),
		parent: int(row.Eproc.Ppid),
		group:  int(row.Eproc.Pgid),
		born:   row.Proc.P_starttime.Nano(),
		zombie: row.Proc.P_stat == zombie,
	}
}

// environment returns NUL-terminated arguments and entries, or nothing if they may not be read.
func environment(pid int) []byte {
	env, _ := unix.SysctlRaw("kern.procargs2", pid)
	return env
}
