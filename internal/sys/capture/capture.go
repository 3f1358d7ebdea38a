// Package capture runs a command of the user's own as their shell would, and
// collects its output. It is no sandbox: never give it what an agent wrote.
package capture

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

const (
	// grace is how long a command's children may go on writing once it has exited.
	grace = 500 * time.Millisecond
	// maxPipe is the most that a pipe holds.
	maxPipe = 1 << 20
)

// StopSignals lists the signals that ask this process to stop, but for those
// that it was started to ignore, as under nohup.
func StopSignals() []os.Signal {
	signals := []os.Signal{syscall.SIGTERM}
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT} {
		if !signal.Ignored(s) {
			signals = append(signals, s)
		}
	}
	return signals
}

// Ending is how a command ended.
type Ending struct {
	// Code is what a shell would report: for a signal, 128 and its number.
	Code   int    `json:"exitCode"`
	Signal string `json:"signal,omitempty"`
	// Interrupted is set if this process was asked to stop meanwhile.
	Interrupted bool `json:"interrupted,omitempty"`
}

// Run runs a command in the user's shell, with this process's folder, environment
// and standard input. Both its outputs go to out, which must not fail. The
// signals that come on stop reach the command, which is still waited for.
func Run(command string, out io.Writer, stop <-chan os.Signal) (Ending, error) {
	// With a file in the pipe's place, `echo >/dev/stderr` would erase all earlier output.
	r, w, err := os.Pipe()
	if err != nil {
		return Ending{}, err
	}
	defer r.Close()
	cmd := exec.Command(cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-c", command)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, w, w
	// In a terminal the command stays in our process group, where it can prompt and
	// gets Ctrl-C by itself. Elsewhere a group of its own lets a signal reach all of it.
	terminal := hasTerminal()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: !terminal}
	err = cmd.Start()
	_ = w.Close() // only the command writes
	if err != nil {
		return Ending{}, err
	}

	copied, done := make(chan struct{}), make(chan error)
	go func() {
		defer close(copied)
		drain(out, r)
	}()
	go func() {
		err := cmd.Wait()
		_ = r.SetReadDeadline(time.Now().Add(grace)) // every pipe takes one
		<-copied
		done <- err
	}()
	for interrupted := false; ; {
		select {
		case s := <-stop:
			// Either call fails only if the command has just ended.
			if !terminal {
				_ = syscall.Kill(-cmd.Process.Pid, s.(syscall.Signal))
			} else if s != syscall.SIGINT && s != syscall.SIGQUIT {
				_ = cmd.Process.Signal(s)
			}
			interrupted = true
		case err := <-done:
			if cmd.ProcessState == nil {
				return Ending{}, err
			}
			if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
				return Ending{128 + int(status.Signal()), status.Signal().String(), interrupted || status.Signal() == syscall.SIGINT}, nil
			}
			return Ending{Code: cmd.ProcessState.ExitCode(), Interrupted: interrupted}, nil
		}
	}
}

// drain copies a pipe until its end or its deadline. It then takes what is
// still in the pipe, so that a slow disk loses nothing that the command wrote.
func drain(out io.Writer, pipe *os.File) {
	if _, err := io.Copy(out, pipe); !errors.Is(err, os.ErrDeadlineExceeded) {
		return
	}
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // the pipe is open, and does not block
			rest := make([]byte, maxPipe)
			if n, _ := syscall.Read(int(fd), rest); n > 0 {
				_, _ = out.Write(rest[:n])
			}
		})
	}
}

func hasTerminal() bool {
	tty, err := os.Open("/dev/tty")
	return err == nil && tty.Close() == nil
}
