package hosts_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"agenticmail/hosts"
)

// The test binary also plays two parts, named by its first argument.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 2 && os.Args[1] == "detach":
		detach(os.Args[2:])
	case len(os.Args) == 4 && os.Args[1] == "daemon":
		playDaemon(os.Args[2], os.Args[3])
	default:
		goleak.VerifyTestMain(m)
	}
}

// detach leaves a command behind in a session of its own, as a double fork does.
func detach(argv []string) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout = os.Stdout
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		log.Fatal(err)
	}
}

// playDaemon runs script as a turn each time its input says "start". On
// "freeze" it sets a deadline and stops itself.
func playDaemon(dir, script string) {
	until := make(chan time.Time)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if lines.Text() == "freeze" {
			deadline := time.Now().Add(200 * time.Millisecond)
			until <- deadline
			until <- deadline // Once this is taken, the first has been passed on.
			_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
			continue
		}
		prog := shell(dir, script)
		prog.Leash.Until = until
		p, err := hosts.Start(context.Background(), prog)
		if err != nil {
			log.Fatal(err)
		}
		go func() {
			_, _ = io.Copy(os.Stdout, p.Stdout)
			fmt.Println("stopped", p.Wait().Stopped)
		}()
	}
}

// Scripts are made of these parts. Each process of theirs holds the witness.
const (
	// strays escape a kill of the process group, and ignore SIGTERM.
	strays = `exec 9>witness
		(trap '' TERM; nohup sleep 120 >&9 2>&1 &)
		(trap '' TERM; "$SELF" detach sleep 120 >&9)
		`
	// unmarked also escapes a search of the processes' environments.
	unmarked = `env -i /bin/sleep 120 >&9 &
		`
	// ready prints the supervisor's pid.
	ready = `echo $PPID
		`
	linger = `exec sleep 120`
)

func environment() []string {
	self, _ := filepath.Abs(os.Args[0])
	return []string{"PATH=/usr/bin:/bin", "SELF=" + self, "GORACE=atexit_sleep_ms=0"}
}

func shell(dir, script string) hosts.Program {
	return hosts.Program{
		Path: "sh", Args: []string{"-c", script}, Env: environment(), Dir: dir,
		Leash: hosts.Leash{Lock: filepath.Join(dir, "locks", "account")},
	}
}

// scene is a folder to run scripts in. Its witness is a named pipe, which
// tells whether any process still holds it without the doubts of a pid.
type scene struct {
	*testing.T
	dir     string
	witness int
}

func newScene(t *testing.T) *scene {
	t.Parallel()
	s := &scene{T: t, dir: t.TempDir()}
	path := filepath.Join(s.dir, "witness")
	s.must(syscall.Mkfifo(path, 0o600))
	var err error
	s.witness, err = syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	s.must(err)
	t.Cleanup(func() { syscall.Close(s.witness) })
	return s
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) occupied() bool {
	_, err := syscall.Read(s.witness, make([]byte, 1))
	return errors.Is(err, syscall.EAGAIN)
}

func (s *scene) wantEmpty() {
	s.Helper()
	if s.occupied() {
		s.Fatal("a process outlived its turn")
	}
}

func (s *scene) eventually(what string, holds func() bool) {
	s.Helper()
	for start := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			s.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (s *scene) awaitEmpty() {
	s.Helper()
	s.eventually("the turn's processes have gone", func() bool { return !s.occupied() })
}

func (s *scene) start(ctx context.Context, prog hosts.Program) *hosts.Process {
	s.Helper()
	p, err := hosts.Start(ctx, prog)
	s.must(err)
	s.Cleanup(func() { p.Wait() })
	return p
}

func (s *scene) run(prog hosts.Program) (string, hosts.Exit) {
	s.Helper()
	p := s.start(s.Context(), prog)
	out, err := io.ReadAll(p.Stdout)
	s.must(err)
	return string(out), p.Wait()
}

// awaitReady returns the pid of the script's supervisor.
func (s *scene) awaitReady(stdout io.Reader) (pid int) {
	s.Helper()
	_, err := fmt.Fscanln(stdout, &pid)
	s.must(err)
	return pid
}

type daemon struct {
	*exec.Cmd
	stdin  io.Writer
	stdout io.Reader
}

// daemon starts binary as a stand-in daemon, in a process group of its own.
func (s *scene) daemon(binary, script string) daemon {
	s.Helper()
	cmd := exec.CommandContext(s.Context(), binary, "daemon", s.dir, script)
	cmd.Env, cmd.Stderr = environment(), os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdin, err := cmd.StdinPipe()
	s.must(err)
	stdout, err := cmd.StdoutPipe()
	s.must(err)
	s.must(cmd.Start())
	s.Cleanup(func() { _ = cmd.Wait() })
	return daemon{cmd, stdin, stdout}
}

func (d daemon) say(word string) { fmt.Fprintln(d.stdin, word) }

// awaitStopped reads how the turn ended.
func (s *scene) awaitStopped(d daemon) (stopped bool) {
	s.Helper()
	_, err := fmt.Fscanf(d.stdout, "stopped %t\n", &stopped)
	s.must(err)
	return stopped
}
