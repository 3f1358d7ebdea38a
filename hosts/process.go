package hosts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"agenticmail/hosts/internal/supervisor"
	"agenticmail/internal/sys/environ"
)

// Program is a command to run under supervision.
type Program struct {
	// Path is a file, or a name to look for in the PATH of Env.
	Path string
	// Args follow the program's name. Env is its whole environment: nothing
	// is inherited.
	Args, Env []string
	Dir       string
	// Stdin is written to the program, and its input is then closed.
	Stdin []byte
	// Input, if set, follows Stdin, and keeps the input open until the caller closes it.
	Input <-chan []byte
	Leash Leash
	// Wrapper is set if the program only waits for its child, and would die of
	// SIGTERM without passing it on. The child then gets that signal instead.
	Wrapper bool
}

// Exit is how a program ended.
type Exit struct {
	// Code is the exit status, 128 plus the number of a fatal signal, or -1
	// when there is neither.
	Code int
	// Stderr is the end of what the processes wrote there.
	Stderr string
	// Stopped is true when the context or the leash ended the program.
	Stopped bool
}

// Process is a running program together with all that it starts. None of them
// outlives the program for more than a moment, or this process for more than
// a few seconds, however either one ends.
type Process struct {
	// Stdout ends when the processes have gone. What is unread by then stays
	// readable after Wait.
	Stdout io.Reader

	run     *supervisor.Run
	streams *streams
	done    chan struct{}
	exit    Exit
}

// SuperviseIfAsked does nothing, and stays for the programs that call it. Start runs
// the same binary as its supervisor, which takes over before main.
func SuperviseIfAsked() {}

// Start waits for the leash's lock and starts the program. The error wraps
// exec.ErrNotFound when there is no such program.
//
// When ctx ends the program gets SIGTERM, and a few seconds later everything
// gets SIGKILL. If ctx or the leash ends before the program could start, the
// result is no error but a Process that has already stopped.
func Start(ctx context.Context, prog Program) (*Process, error) {
	command, err := prog.command()
	if err != nil {
		return nil, err
	}
	streams, err := openStreams(prog.Stdin, prog.Input)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", prog.Path, err)
	}
	var deadline time.Time
	if prog.Leash.Latest != nil {
		deadline = prog.Leash.Latest.Deadline()
	}
	run, err := supervisor.Start(ctx, command, streams.theirs, deadline, prog.Leash.Until)
	closeAll(streams.theirs)
	if err != nil {
		streams.close()
		return nil, fmt.Errorf("start %s: %w", prog.Path, err)
	}
	p := &Process{Stdout: streams.stdout, run: run, streams: streams, done: make(chan struct{})}
	go p.collect()
	return p, nil
}

// Finish says that the program's final event was seen. It has a few seconds
// to exit by itself, and is then ended without counting as Stopped.
func (p *Process) Finish() { p.run.Finish() }

// Wait returns once every process has gone. It may be called more than once.
func (p *Process) Wait() Exit {
	<-p.done
	return p.exit
}

func (p *Process) collect() {
	defer close(p.done)
	result := p.run.Wait()
	stderr := p.streams.close()
	if result.Trouble != "" {
		stderr = strings.TrimSpace(stderr + "\n" + result.Trouble)
	}
	p.exit = Exit{Code: result.Code, Stderr: stderr, Stopped: result.Stopped}
}

// command makes every path absolute, since a supervisor has no working directory
// in common with us.
func (prog Program) command() (supervisor.Command, error) {
	path, err := lookPath(prog.Path, prog.Env)
	if err != nil {
		return supervisor.Command{}, err
	}
	command := supervisor.Command{Path: path, Args: prog.Args, Env: prog.Env, Wrapper: prog.Wrapper}
	if command.Dir, err = filepath.Abs(prog.Dir); err != nil {
		return command, err
	}
	// Checked here because exec reports a missing folder as a missing program.
	if _, err := os.Stat(command.Dir); err != nil {
		return command, fmt.Errorf("the folder to run %s in: %w", prog.Path, err)
	}
	if prog.Leash.Lock != "" {
		command.Lock, err = filepath.Abs(prog.Leash.Lock)
	}
	return command, err
}

// lookPath is exec.LookPath for the PATH in env instead of our own.
func lookPath(name string, env environ.List) (string, error) {
	if strings.Contains(name, "/") {
		path, err := exec.LookPath(name)
		if errors.Is(err, os.ErrNotExist) {
			return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
		} else if err != nil {
			return "", err
		}
		return filepath.Abs(path)
	}
	for _, dir := range filepath.SplitList(env.Get("PATH")) {
		// A relative entry could name a folder that an agent writes to.
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}
