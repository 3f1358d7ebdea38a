package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	xterm "golang.org/x/term"

	"agenticmail/internal/text/term"
)

// errInterrupted is Ctrl-C or Ctrl-D at a question.
var errInterrupted = errors.New("interrupted; run it again to go on")

// interview asks a command's questions, each of which has a flag. A flag answers
// its question the first time. Without a terminal, any other takes its default.
type interview struct {
	flags *pflag.FlagSet
	// terminal is nil if nobody is there to answer.
	terminal *xterm.Terminal
	asked    map[string]bool
}

func newInterview(flags *pflag.FlagSet) *interview {
	q := &interview{flags: flags, asked: map[string]bool{}}
	if term.Is(os.Stdin) && term.Is(os.Stderr) {
		q.terminal = xterm.NewTerminal(struct {
			io.Reader
			io.Writer
		}{os.Stdin, os.Stderr}, "")
	}
	return q
}

// prompt repeats a question until accept takes the answer. Enter alone answers with preset.
func (q *interview) prompt(flag, question, preset string, accept func(answer string) error) error {
	for {
		answer := preset
		if q.given(flag) {
			answer = q.flags.Lookup(flag).Value.String()
		} else if q.terminal != nil {
			typed, err := q.readLine(question, preset, false)
			if err != nil {
				return err
			}
			answer = cmp.Or(typed, preset)
		}
		q.asked[flag] = true
		err := accept(strings.TrimSpace(answer))
		if err == nil {
			return nil
		}
		if q.terminal == nil {
			failure, _ := errors.AsType[exit](err)
			return exit{cmp.Or(failure.code, exitFailure), fmt.Errorf("--%s: %w", flag, err)}
		}
		q.warn(err)
	}
}

func (q *interview) given(flag string) bool { return q.flags.Changed(flag) && !q.asked[flag] }

// confirm asks a question of yes or no.
func (q *interview) confirm(flag, question string, preset bool) (yes bool, err error) {
	err = q.prompt(flag, question, map[bool]string{true: "yes", false: "no"}[preset], func(answer string) (err error) {
		switch strings.ToLower(answer) {
		case "y", "yes":
			yes = true
		case "n", "no":
			yes = false
		default:
			if yes, err = strconv.ParseBool(answer); err != nil {
				return usageError("answer yes or no")
			}
		}
		return nil
	})
	return yes, err
}

// readLine gives one typed line. Echo is off before the question shows, so not even a quick paste is seen.
func (q *interview) readLine(question, preset string, secret bool) (typed string, err error) {
	fd := int(os.Stdin.Fd())
	before, err := xterm.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	if width, height, err := xterm.GetSize(fd); err == nil && width > 0 {
		_ = q.terminal.SetSize(width, height) // it fails only to redraw
	}
	if preset != "" {
		question += " [" + line(preset) + "]"
	}
	if secret {
		typed, err = q.terminal.ReadPassword(question + ": ")
	} else {
		q.terminal.SetPrompt(question + ": ")
		typed, err = q.terminal.ReadLine()
	}
	if err := xterm.Restore(fd, before); err != nil {
		return "", err
	}
	if err != nil && !errors.Is(err, xterm.ErrPasteIndicator) {
		fmt.Fprintln(os.Stderr)
		return "", errInterrupted
	}
	return strings.TrimSpace(typed), nil
}

// warn prints an error that does not end the interview.
func (*interview) warn(cause error) {
	fmt.Fprintln(os.Stderr, term.For(os.Stderr).Red(strings.TrimSpace(term.Clean(cause.Error()))))
}

// repeat runs a step that asks questions until it succeeds, or once without a terminal.
func (q *interview) repeat(step func() error) error {
	for {
		err := step()
		if err == nil || q.terminal == nil || errors.Is(err, errInterrupted) {
			return err
		}
		q.warn(err)
	}
}
