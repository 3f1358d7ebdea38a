package clirun

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"

	"agenticmail/hosts"
)

// startedLine is the first output of a script. It tells one that failed from a
// sandbox that never started it, since both exit with 1.
const startedLine = "agenticmail: started\n"

// RunScript runs script through sandbox, a program that takes a command as its
// last arguments.
func RunScript(ctx context.Context, sandbox hosts.Program, script string, output io.Writer) (hosts.Exit, error) {
	sandbox.Args = slices.Concat(sandbox.Args, []string{"/bin/sh", "-c", `printf %s "$1"; exec /bin/sh -c "$2" 2>&1`, "sh", startedLine, script})
	process, err := hosts.Start(ctx, sandbox)
	if errors.Is(err, exec.ErrNotFound) {
		return hosts.Exit{}, fmt.Errorf("%w: %w", hosts.ErrNoSandbox, err)
	} else if err != nil {
		return hosts.Exit{}, err
	}
	stdout := bufio.NewReader(process.Stdout)
	first, _ := stdout.ReadSlice('\n') // any error leaves another line than ours
	started := string(first) == startedLine
	if !started {
		output = io.Discard
	}
	_, err = io.Copy(output, stdout)
	exit := process.Wait()
	if !started && !exit.Stopped {
		return exit, fmt.Errorf("%w (%s); %s", hosts.ErrNoSandbox, shorten(strings.TrimSpace(exit.Stderr)), NamespacesFix)
	}
	return exit, err
}
