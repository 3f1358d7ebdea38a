package hosts_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

func TestNothingOutlivesAKilledDaemon(t *testing.T) {
	s := newScene(t)
	d := s.daemon(os.Args[0], strays+unmarked+ready+linger)
	d.say("start")
	s.awaitReady(d.stdout)
	s.must(syscall.Kill(-d.Process.Pid, syscall.SIGKILL))
	s.awaitEmpty()
}

func TestLeashHoldsWhileTheDaemonIsFrozen(t *testing.T) {
	s := newScene(t)
	d := s.daemon(os.Args[0], strays+unmarked+`trap '' TERM;`+ready+linger)
	d.say("start")
	s.awaitReady(d.stdout)
	d.say("freeze")
	_, err := syscall.Wait4(d.Process.Pid, nil, syscall.WUNTRACED, nil)
	s.must(err)
	s.awaitEmpty()

	// Another daemon can take over the account before this one thaws.
	if out, _ := s.run(shell(s.dir, `echo next`)); out != "next\n" {
		t.Errorf("the next turn printed %q", out)
	}
	s.must(d.Process.Signal(syscall.SIGCONT))
	if !s.awaitStopped(d) {
		t.Error("the turn does not count as stopped")
	}
}

func TestDaemonSweepsUpAfterAKilledSupervisor(t *testing.T) {
	s := newScene(t)
	p := s.start(t.Context(), shell(s.dir, strays+`trap '' TERM;`+unmarked+ready+linger))
	s.must(syscall.Kill(s.awaitReady(p.Stdout), syscall.SIGKILL))
	if exit := p.Wait(); exit.Stopped || exit.Code != -1 || !strings.Contains(exit.Stderr, "supervisor died") {
		t.Errorf("exit = %+v, want a crash that names the supervisor", exit)
	}
	s.wantEmpty()
}

func TestTerminatedSupervisorEndsItsTurnFirst(t *testing.T) {
	s := newScene(t)
	p := s.start(t.Context(), shell(s.dir, strays+unmarked+ready+linger))
	s.must(syscall.Kill(s.awaitReady(p.Stdout), syscall.SIGTERM))
	if exit := p.Wait(); !exit.Stopped || exit.Code != 128+15 {
		t.Errorf("exit = %+v, want it stopped by SIGTERM", exit)
	}
	s.wantEmpty()
}

func TestNextTurnSweepsUpWhenBothWereKilled(t *testing.T) {
	s := newScene(t)
	d := s.daemon(os.Args[0], strays+ready+linger)
	d.say("start")
	supervisor := s.awaitReady(d.stdout)

	// Frozen first, so that it cannot act on the supervisor's death.
	s.must(d.Process.Signal(syscall.SIGSTOP))
	_, err := syscall.Wait4(d.Process.Pid, nil, syscall.WUNTRACED, nil)
	s.must(err)
	s.must(syscall.Kill(supervisor, syscall.SIGKILL))
	s.must(d.Process.Kill())
	if !s.occupied() {
		t.Fatal("nothing was left to sweep up")
	}

	s.start(t.Context(), shell(s.dir, `exit 0`))
	s.wantEmpty()
}

func TestSupervisorsAreReusedThenDismissed(t *testing.T) {
	s := newScene(t)
	d := s.daemon(os.Args[0], ready)
	const turns = 20
	used := map[int]bool{}
	for range turns {
		d.say("start")
		used[s.awaitReady(d.stdout)] = true
		s.awaitStopped(d)
	}
	if len(used) > turns/2 {
		t.Errorf("%d turns in a row took %d supervisors", turns, len(used))
	}

	var spare int
	s.eventually("one spare is left", func() bool {
		left := childrenOf(s, d.Process.Pid)
		if len(left) == 1 {
			spare = left[0]
		}
		return spare != 0
	})

	s.must(syscall.Kill(spare, syscall.SIGKILL))
	s.eventually("the spare has died", func() bool { return len(childrenOf(s, d.Process.Pid)) == 0 })
	d.say("start")
	if s.awaitReady(d.stdout) == spare || s.awaitStopped(d) {
		t.Error("the turn after the spare's death did not run to its end")
	}
}

func childrenOf(s *scene, parent int) (pids []int) {
	if runtime.GOOS != "linux" {
		s.Skip("listing children takes /proc")
	}
	paths, err := filepath.Glob("/proc/[0-9]*/stat")
	s.must(err)
	for _, path := range paths {
		stat, _ := os.ReadFile(path)
		var pid, ppid int
		var name, state string
		if _, err := fmt.Sscan(string(stat), &pid, &name, &state, &ppid); err != nil || ppid != parent {
			continue
		}
		// A zombie has closed its files only once its other threads have gone.
		if threads, _ := os.ReadDir(filepath.Dir(path) + "/task"); state != "Z" || len(threads) > 1 {
			pids = append(pids, pid)
		}
	}
	return pids
}

func TestTurnsStartAfterTheBinaryIsReplaced(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("elsewhere the new binary becomes the supervisor")
	}
	s := newScene(t)
	binary := filepath.Join(s.dir, "daemon")
	s.must(errors.Join(copyExecutable(os.Args[0], binary), os.WriteFile(binary+".new", []byte("not a program"), 0o700)))
	d := s.daemon(binary, ready)
	s.must(os.Rename(binary+".new", binary))
	d.say("start")
	s.awaitReady(d.stdout)
	if s.awaitStopped(d) {
		t.Error("the turn did not run to its end")
	}
}

// copyExecutable holds off forks, whose copy of the open file would make it
// too busy to run.
func copyExecutable(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(to, data, 0o700)
}
