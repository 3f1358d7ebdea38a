// Package mailhook is the command that a host runs on a session's events, to
// tell the session of its mail.
//
// It runs before every prompt, so it decides nothing and links almost nothing:
// it hands the event to the daemon and prints what comes back. Hosts take exit
// code 2 as an order to drop the user's prompt, so every failure is a silent 0.
package mailhook

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"agenticmail/internal/home"
)

// The variables that the hook reads.
const (
	// turnEnv is set inside a dispatched turn, whose mail is in its prompt.
	turnEnv = "AGENTICMAIL_ACCOUNT"
	// attendedEnv is 0 in a headless run, which a waiter would hold open.
	attendedEnv = "CLAUDE_CODE_SESSION_ATTENDED"
	// timeoutEnv replaces timeout, in milliseconds.
	timeoutEnv = "AGENTICMAIL_HOOK_TIMEOUT_MS"
)

const (
	// timeout leaves a busy machine time to start and end the process within a second.
	timeout = 700 * time.Millisecond
	// A waiter outlasts a restart of the daemon, if that takes less than a minute.
	redialEvery, redials = time.Second, 60
	// exitWake makes the host wake its session with what is on standard error.
	exitWake = 2
)

const usage = `Usage: agenticmail-mail-hook --host HOST [--home DIR] [--wait] < EVENT

Tells a host's session of its mail. agenticmail-HOST install sets it up.
With --wait it waits for mail, writes it to standard error and exits 2.
`

// Main runs the hook on the process's standard streams, and gives its exit code.
func Main(args []string) int { return run(args, os.Stdin, os.Stdout, os.Stderr) }

func run(args []string, stdin io.Reader, stdout, stderr io.Writer) (code int) {
	defer func() { _ = recover() }()
	h := hook{Call: Call{Parent: os.Getppid(), Deadline: time.Now().Add(timeLimit())}}
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&h.Host, "host", "", "")
	flags.StringVar((*string)(&h.home), "home", "", "")
	flags.BoolVar(&h.Wait, "wait", false, "")
	err := flags.Parse(args)
	if err == flag.ErrHelp { //nolint:errorlint // it is never wrapped
		_, _ = io.WriteString(stdout, usage)
	}
	if err == nil && h.home == "" {
		h.home, err = home.Find()
	}
	if err != nil || os.Getenv(turnEnv) != "" || h.Wait && os.Getenv(attendedEnv) == "0" {
		return 0
	}
	if h.event = readBy(h.Deadline, stdin); len(h.event) == 0 {
		return 0
	}
	if !h.Wait {
		if text, _ := h.ask(); len(text) > 0 {
			_, _ = stdout.Write(text)
		}
		return 0
	}
	if text := h.wait(); len(text) > 0 {
		_, _ = stderr.Write(text)
		return exitWake
	}
	return 0
}

func timeLimit() time.Duration {
	if ms, err := strconv.Atoi(os.Getenv(timeoutEnv)); err == nil && ms > 0 {
		return time.Duration(ms) * time.Millisecond
	}
	return timeout
}

// readBy gives all of r, or nothing if r has not ended by the deadline.
func readBy(deadline time.Time, r io.Reader) []byte {
	read := make(chan []byte, 1)
	go func() {
		defer func() { _ = recover() }()
		data, _ := io.ReadAll(io.LimitReader(r, MaxEvent)) // The daemon ignores a part of an event.
		read <- data
	}()
	select {
	case data := <-read:
		return data
	case <-time.After(time.Until(deadline)):
		return nil
	}
}

type hook struct {
	Call
	home  home.Dir
	event []byte
}

// outcome is how far a call got.
type outcome int

const (
	unreached outcome = iota
	cutOff
	answered
)

// ask makes one call. HTTP/1.0 needs no library: the body follows the first
// blank line, and ends with the connection.
func (h hook) ask() ([]byte, outcome) {
	// A unix socket never makes a dial wait.
	conn, err := h.home.Dial(context.Background())
	if err != nil {
		return nil, unreached
	}
	defer conn.Close()
	if !h.Wait {
		_ = conn.SetDeadline(h.Deadline) // It fails only on a closed connection.
	}
	if _, err := fmt.Fprintf(conn, "POST %s?%s HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s", Path, h.query().Encode(), len(h.event), h.event); err != nil {
		return nil, cutOff
	}
	// The daemon records what it has said before it hangs up. Should that
	// outlast the deadline, the text has come all the same.
	response, _ := io.ReadAll(conn)
	head, body, whole := bytes.Cut(response, []byte("\r\n\r\n"))
	switch {
	case !whole:
		return nil, cutOff
	case !bytes.HasPrefix(head, []byte("HTTP/1.0 200")):
		return nil, answered
	}
	return body, answered
}

// wait gives the text to wake the session with, or nothing once the daemon
// has no more use for this waiter.
func (h hook) wait() []byte {
	for left := 0; ; left-- {
		text, got := h.ask()
		if got == cutOff {
			left = redials
		}
		if got == answered || left == 0 {
			return text
		}
		if time.Sleep(redialEvery); os.Getppid() != h.Parent {
			return nil
		}
	}
}
