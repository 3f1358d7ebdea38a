package schedule

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"text/template"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/post"
	"agenticmail/internal/sandbox"
	"agenticmail/internal/store"
	"agenticmail/internal/text/templates"
	"agenticmail/internal/text/term"
)

//go:embed texts.tmpl
var textsSource string

var text = templates.From(textsSource, template.FuncMap{"quote": post.Quote})

// The shell's exit statuses for a command that it could not start.
const (
	exitCannotExecute = 126
	exitNotFound      = 127
)

// heldPause is the wait of a run whose command is refused because its CLI has not passed its check.
const heldPause = 5 * time.Minute

// Check runs a schedule's command through run, and gives the write that sends the
// mail or skips it. That is nil if the command was interrupted, and is to run again.
func Check(ctx context.Context, o *post.Office, s store.Schedule, run func() (sandbox.Result, error)) func(*store.Tx) error {
	result, fault := run()
	last := term.Line(result.Output[max(0, len(result.Output)-200):], 0)
	switch {
	case ctx.Err() != nil, result.Stopped && !result.TimedOut:
		return nil
	case fault != nil:
	case result.TimedOut:
		fault = errors.New("its command was still running at the agent's timeout")
	case result.Code == exitCannotExecute, result.Code == exitNotFound:
		fault = fmt.Errorf("its command could not be started: %s", last)
	}
	d := post.Plain(s.Subject, text("checked", struct{ Text, Command, Output string }{s.Text, term.Line(s.If, 200), result.Output}))
	if fault == nil && result.Passed() {
		fault = d.Encode()
	}
	return func(tx *store.Tx) error {
		now, _ := tx.Schedule(s.Name)
		if !sameRun(now, s) { // it was paused, changed or removed meanwhile
			return nil
		}
		err := fault
		switch now.CheckSince = (time.Time{}); {
		case err != nil:
			postponeIfHeld(tx, &now, err)
		case result.Passed():
			err = tx.Attempt(func(tx *store.Tx) error { return send(tx, o, &now, d) })
		default:
			now.Skipped = fmt.Sprint("its command ended with exit status ", result.Code)
		}
		return save(tx, o, &now, err)
	}
}

// postponeIfHeld makes a run due again soon, if its command waits for a host's check as mail does.
func postponeIfHeld(tx *store.Tx, s *store.Schedule, fault error) {
	f, ok := errors.AsType[*hosts.Failure](fault)
	if again := tx.Now().Add(heldPause); ok && f.Kind == hosts.Unconfined && !s.Paused && (s.NextAt.IsZero() || s.NextAt.After(again)) {
		s.NextAt = again
	}
}

func sameRun(a, b store.Schedule) bool {
	return a.CheckSince.Equal(b.CheckSince) && a.If == b.If && a.Account == b.Account && a.Subject == b.Subject && a.Text == b.Text
}
