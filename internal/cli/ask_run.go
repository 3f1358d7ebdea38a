package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed" // for the briefs
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"text/template"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/jobs"
	"agenticmail/internal/admin/needs"
	"agenticmail/internal/admin/turns"
	"agenticmail/internal/door/api"
	"agenticmail/internal/flow/job"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/capture"
	"agenticmail/internal/text/templates"
	"agenticmail/internal/text/term"
	"agenticmail/personas"
)

const (
	// plainRole adds no instructions to a job's brief.
	plainRole = "custom"
	// summaryTimeout bounds the whole wait for a summary, unless --timeout does.
	summaryTimeout = 3 * time.Minute
	// daemonTimeout is for a call that the daemon answers at once, and for its start.
	daemonTimeout = 15 * time.Second
	// exitCannotRun is a shell's code for a command that could not be started.
	exitCannotRun = 126
)

//go:embed briefs.tmpl
var briefs string

var brief = templates.From(briefs, template.FuncMap{
	"line":   line,
	"indent": func(s string) string { return "    " + strings.ReplaceAll(s, "\n", "\n    ") },
})

// runResult is what ask --run prints with --json.
type runResult struct {
	Command string `json:"command"`
	capture.Ending
	Bytes int64 `json:"bytes"`
	// Output is all of a short output. Of a long one it is the start and the end, if there is no Result.
	Output string `json:"output"`
	Binary bool   `json:"binary,omitempty"`
	// File has all the output, unless Output does.
	File string `json:"file,omitempty"`
	// Result is the summary or the answer, and Diagnosis why one is missing.
	Result    string    `json:"result"`
	Diagnosis string    `json:"diagnosis,omitempty"`
	Job       *jobs.Job `json:"job,omitempty"`
}

// runAndSummarize is ask --run. Once the command has run, nothing changes the exit code.
func (a *app) runAndSummarize(ctx context.Context, f askFlags, args []string) error {
	question, err := a.checkRun(f, args)
	if err != nil {
		return err
	}
	out, err := capture.NewOutput(a.home.Outputs(), job.KeepDays*24*time.Hour, os.Stderr)
	if err != nil {
		return exit{exitCannotRun, fmt.Errorf("the command was not run, since its output cannot be kept: %w", err)}
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, capture.StopSignals()...)
	// A reader that has left, such as head, must not end us by a signal either.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ending, err := capture.Run(f.run, out, stop)
	view := out.Finish()
	if err != nil {
		_ = os.RemoveAll(out.Folder) // it is empty
		return exit{exitCannotRun, fmt.Errorf("cannot start the shell that SHELL names: %w", err)}
	}

	r := runResult{Command: f.run, Ending: ending, Bytes: out.Bytes, Output: view.Text, Binary: view.Binary, File: out.File}
	switch wanted := question != "" || !view.Short && !view.Binary; {
	case wanted && ending.Interrupted:
		r.Diagnosis = "the command was interrupted"
	case wanted:
		if err := a.summarize(untilSignal(ctx, stop), &r, summaryJob(f, args[0], question, r, out, view)); err != nil {
			r.Diagnosis = err.Error()
		} else if !view.Short {
			r.Output = ""
		}
	case view.Whole && os.RemoveAll(out.Folder) == nil:
		r.File = ""
	}
	err = a.present(r, func() { a.printRun(r, out) })
	if ending.Code != 0 {
		return exit{ending.Code, err}
	} else if err != nil {
		remark("%v", err)
	}
	return nil
}

// checkRun refuses bad usage before the command runs, and gives the question.
func (a *app) checkRun(f askFlags, args []string) (question string, err error) {
	settings, _ := f.Persona() // ask has checked them
	switch {
	case len(args) == 0:
		return "", usageError("say who is to sum up the output: %s, or an agent", strings.Join(a.hosts.Names(), ", "))
	case strings.TrimSpace(f.run) == "":
		return "", usageError("--run needs a command")
	case f.resume != "" || f.worktree || f.watch || len(f.attach) > 0 || cmp.Or(settings.Access, hosts.ReadOnly) != hosts.ReadOnly:
		return "", usageError("the job of --run only reads the output, so it takes no --resume, --worktree, --watch, --attach or further --access")
	}
	// Otherwise standard input is the command's.
	if question, err = optional(args, 1), refuseInTurn(); err == nil && question == "-" {
		question, err = textOrStdin(question)
	}
	if err != nil {
		return "", exit{exitCannotRun, err} // 1 would pass for the command's own failure
	}
	return strings.TrimSpace(question), nil
}

// summaryJob works in the output's folder, so that it can search all of it and leaves nothing in the user's.
func summaryJob(f askFlags, to, question string, r runResult, out *capture.Output, view capture.View) jobs.NewJob {
	in := jobs.NewJob{To: to, Folder: out.Folder, JobSettings: f.JobSettings}
	if in.Role == "" {
		in.Role, in.ModelTier, in.Effort = plainRole, "fast", cmp.Or(in.Effort, "low")
	}
	in.Access, in.Timeout = hosts.ReadOnly, cmp.Or(in.Timeout, personas.Duration(summaryTimeout))
	folder, _ := os.Getwd() // the command may have removed it
	in.Text = brief("run", struct {
		capture.Ending
		capture.View
		Command, Folder, Question, Mark string
		Bytes                           int64
	}{r.Ending, view, r.Command, folder, question, "<" + rand.Text()[:8] + ">", r.Bytes})
	return in
}

// untilSignal gives a context that the first signal ends.
func untilSignal(ctx context.Context, stop <-chan os.Signal) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		<-stop
		cancel(errors.New("it was interrupted"))
	}()
	return ctx
}

// summarize runs the job, and gives r its result. The raw output can stand in for a summary,
// so a job that has to wait, asks a question or would be retried is cancelled.
func (a *app) summarize(ctx context.Context, r *runResult, in jobs.NewJob) error {
	starting, cancel := context.WithTimeoutCause(ctx, daemonTimeout, errors.New("the daemon does not answer"))
	defer cancel()
	started, err := callStarted(starting, a, api.Ask, in)
	if err != nil {
		return cmp.Or(context.Cause(starting), err)
	}
	r.Job = &started

	ctx, cancel = context.WithTimeoutCause(ctx, time.Duration(in.Timeout), fmt.Errorf("none came within %s", in.Timeout))
	defer cancel()
	var last turns.Update
	err = api.Follow.Each(ctx, a.client, admin.ByID{ID: started.Request}, func(u turns.Update) error {
		if last = u; u.Kind == turns.UpdateWaiting || u.Kind == turns.UpdateQuestion || u.Kind == turns.UpdateEnded && u.Text != "" {
			return errors.New(u.Text)
		}
		return nil
	})
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}

	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if err != nil {
		*r.Job = a.cancelJob(ctx, started)
		return err
	}
	if *r.Job, r.Result = a.collect(ctx, started, last), answerText(last); r.Result == "" {
		return errors.New(cmp.Or(r.Job.Diagnosis, "the job had nothing to say"))
	}
	return nil
}

// cancelJob cancels a job if the daemon can be reached, and leaves no news of that for the operator.
func (a *app) cancelJob(ctx context.Context, job jobs.Job) jobs.Job {
	// The job may have ended by itself, and a turn that never began is not listed.
	if turn, err := api.Cancel.Call(ctx, a.client, turns.Ref{Turn: job.ID}); err == nil {
		_, _ = api.Dismiss.Call(ctx, a.client, needs.Dismissal{IDs: []string{fmt.Sprint(store.FailedTurn, "-", turn.ID)}})
	}
	if last, err := api.Follow.Last(ctx, a.client, admin.ByID{ID: job.Request}); err == nil {
		return a.collect(ctx, job, last)
	}
	return job
}

func (a *app) printRun(r runResult, out *capture.Output) {
	fmt.Fprint(a.out, r.Output)
	if r.Output != "" && !strings.HasSuffix(r.Output, "\n") && r.File != "" {
		a.say("")
	}
	if r.Result != "" {
		if r.Output != "" {
			a.say("")
		}
		a.say("%s", term.Clean(r.Result))
	}
	if r.Diagnosis != "" {
		remark("There is no summary or answer: %s", r.Diagnosis)
	}
	if r.File != "" {
		kind := "output"
		if r.Binary {
			kind = "binary output"
		}
		remark("Exit %d, with %d bytes of %s. %s", r.Code, r.Bytes, kind, out.Where())
	}
}
