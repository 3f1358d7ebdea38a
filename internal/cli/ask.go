package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/jobs"
	"agenticmail/internal/admin/turns"
	"agenticmail/internal/door/api"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/wait"
	"agenticmail/internal/text/term"
)

// The exit codes of a job that was stopped. 124 is also timeout(1)'s.
const (
	exitTimeout = 124
	exitStuck   = 125
)

type askFlags struct {
	jobs.JobSettings
	resume   string
	watch    bool
	worktree bool
	attach   []string
	run      string
}

func (a *app) ask() *cobra.Command {
	var f askFlags
	cmd := a.withJSON(a.command("ask HOST|AGENT [TEXT|-]", "Run one job in this folder, and print only its result", 0, 2, func(ctx context.Context, args []string) error {
		if _, err := f.Persona(); err != nil {
			return exit{exitUsage, err}
		}
		if a.changed("run") {
			return a.runAndSummarize(ctx, f, args)
		}
		if err := refuseInTurn(); err != nil {
			return err
		}
		begin := a.startJob
		if f.resume != "" {
			begin = a.resumeJob
		}
		job, err := begin(ctx, f, args)
		if err != nil {
			return err
		}
		announceJob(job)
		if f.watch && job.Outcome == store.StillOpen {
			a.openJobWindow(job)
		}
		return a.awaitJob(ctx, job, a.presentJob)
	}))
	cmd.Example = `  agenticmail ask ` + a.hosts.Names()[0] + ` --role explorer "List every place that sends mail, as path:line."
  git diff | agenticmail ask ` + a.hosts.Names()[0] + ` --role reviewer -
  agenticmail ask ` + a.hosts.Names()[0] + ` --run "make test" "Which tests fail, and why?"
  agenticmail ask --resume job-k3m7q2xa "Skip the vendored code."`
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.Role, "role", "", "the `role` that gives the job its instructions and default settings")
	flags.StringVar(&f.Model, "model", "", "the `model`, if not the role's or the host's")
	flags.StringVar(&f.Effort, "effort", "", "the reasoning `effort`")
	flags.StringVar((*string)(&f.Access), "access", "", "the access `level`: read-only (unless --role says otherwise), workspace-write or full")
	flags.StringVar(&f.ServiceTier, "tier", "", "the provider's service `tier`: fast costs more, flex is slower")
	flags.DurationVar((*time.Duration)(&f.Timeout), "timeout", 0, "how long the job may take, such as 20m")
	flags.StringArrayVarP(&f.attach, "attach", "a", nil, "attach a `file`; a picture is shown to the model (repeatable)")
	flags.StringVar(&f.run, "run", "", "run a shell `command`, print its output if short and a summary if long, and exit as it did; TEXT is then a question about it")
	flags.BoolVar(&f.worktree, "worktree", false, "work on a branch of this repository, with workspace-write access, and leave this folder alone")
	flags.BoolVar(&f.watch, "watch", false, "open the live turn in a tmux pane, or with the config's terminal command")
	flags.StringVar(&f.resume, "resume", "", "pick up the job with this `id`; the only argument is then a hint")
	return cmd
}

// refuseInTurn keeps a turn from starting a job, which would count as the operator's, to whom no budget applies.
func refuseInTurn() error {
	if os.Getenv(hosts.AccountEnv) != "" {
		return errors.New("a turn cannot start a job: hand work over with the call_agent or send_email tool")
	}
	return nil
}

// remark says something on standard error that is no part of the result.
func remark(format string, args ...any) {
	fmt.Fprintln(os.Stderr, term.For(os.Stderr).Dim(term.Clean(fmt.Sprintf(format, args...))))
}

func announceJob(job jobs.Job) {
	remark("%s on %s, %s. If this ends early: agenticmail ask --resume %[1]s", job.ID, job.Host, job.Access)
}

func (a *app) startJob(ctx context.Context, f askFlags, args []string) (jobs.Job, error) {
	if len(args) == 0 {
		return jobs.Job{}, usageError("say whom to ask: %s, or an agent", strings.Join(a.hosts.Names(), ", "))
	}
	text, err := textOrStdin(optional(args, 1))
	if err != nil {
		return jobs.Job{}, err
	}
	if strings.TrimSpace(text) == "" {
		return jobs.Job{}, usageError("the job is empty: give its text after %q, or on standard input", args[0])
	}
	folder, err := os.Getwd()
	if err != nil {
		return jobs.Job{}, err
	}
	files, err := readAttachments(f.attach)
	if err != nil {
		return jobs.Job{}, err
	}
	nameByFolder(files, f.attach)
	return callStarted(ctx, a, api.Ask, jobs.NewJob{To: args[0], Text: text, Folder: folder, Worktree: f.worktree, Attachments: files, JobSettings: f.JobSettings})
}

func (a *app) resumeJob(ctx context.Context, f askFlags, args []string) (_ jobs.Job, err error) {
	if len(args) > 1 || f.worktree || len(f.attach) > 0 || f.JobSettings != (jobs.JobSettings{Timeout: f.Timeout}) {
		return jobs.Job{}, usageError("a resumed job keeps its host and settings: --resume takes only a hint, --timeout, --watch and --json")
	}
	in := jobs.Resumption{ID: f.resume, Timeout: f.Timeout}
	// A hint is optional, so an open standard input is not waited for.
	if len(args) == 1 && args[0] != "" {
		if in.Hint, err = textOrStdin(args[0]); err != nil {
			return jobs.Job{}, err
		}
	}
	return callStarted(ctx, a, api.ResumeJob, in)
}

// callStarted calls a route, starting the daemon first if none runs.
func callStarted[In, Out any](ctx context.Context, a *app, route api.Route[In, Out], in In) (Out, error) {
	out, err := route.Call(ctx, a.client, in)
	if !errors.Is(err, api.ErrNoDaemon) {
		return out, err
	}
	started, err := a.ensureDaemon(ctx)
	if err != nil {
		return out, err
	}
	if started {
		fmt.Fprintln(os.Stderr, "Started the daemon; `agenticmail stop` ends it.")
	}
	return route.Call(ctx, a.client, in)
}

// jobResult is what ask prints with --json.
type jobResult struct {
	jobs.Job
	Result string `json:"result"`
	// Question is what the job needs to know before it can go on.
	Question string `json:"question,omitempty"`
}

// awaitJob follows a job to its end. It hands the answer to use, or says why there is none.
func (a *app) awaitJob(ctx context.Context, job jobs.Job, use func(jobs.Job, turns.Update) error) error {
	following, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go a.boundWait(following, job, stop)
	last, err := a.follow(following, job.Request)
	if stalled := context.Cause(following); err != nil && stalled != nil {
		job.Waiting = stalled.Error()
		return cmp.Or(a.present(jobResult{Job: job}, func() {}), error(exit{exitTimeout, fmt.Errorf(
			"%s could not run within %s: %w\nIt is still queued: `agenticmail ask --resume %[1]s` waits on, and `agenticmail account remove %[1]s` drops it",
			job.ID, job.Timeout, stalled)}))
	} else if err != nil {
		return err
	}

	if last.Question != nil {
		return a.presentQuestion(last, jobResult{Job: job, Question: last.Text}, "your reply: `agenticmail ask --resume "+job.ID+" TEXT`")
	}

	if job = a.collect(ctx, job, last); last.Outcome.Succeeded() {
		return use(job, last)
	}
	return cmp.Or(a.present(jobResult{Job: job}, func() {}), unfinished(job, last))
}

// collect marks a job's answer as read, and gives the job as it ended.
func (a *app) collect(ctx context.Context, job jobs.Job, last turns.Update) jobs.Job {
	// The answer is in hand, so this call is not worth failing for.
	if ended, err := api.Job.Call(ctx, a.client, admin.Ref{ID: job.ID}); err == nil && ended.Request == job.Request {
		job = ended
	}
	a.markRead(ctx, last.Answer)
	job.Outcome, job.Waiting = last.Outcome, ""
	return job
}

// answerText gives a job's answer, or nothing if it failed or the daemon answered for it.
func answerText(last turns.Update) string {
	if last.Outcome != store.Answered || last.Answer == nil || post.SaysNothing(last.Account, last.Answer.FullText) {
		return ""
	}
	return strings.TrimSpace(last.Answer.FullText)
}

func (a *app) presentJob(job jobs.Job, last turns.Update) error {
	err := a.present(jobResult{Job: job, Result: last.Text}, func() { a.printAnswer(last, false) })
	if job.Branch != "" {
		fmt.Fprintf(os.Stderr, "The work is on the branch %s: `agenticmail diff %d` shows it, and `agenticmail merge %[2]d` merges it.\n", job.Branch, job.Thread)
	}
	if err == nil && last.Unverified {
		err = exit{code: exitFailure}
	}
	return err
}

// boundWait ends the wait for a job that cannot run when its time is up. The
// daemon's own timeout covers only a turn that has begun.
func (a *app) boundWait(ctx context.Context, job jobs.Job, stop context.CancelCauseFunc) {
	for wait.Sleep(ctx, time.Duration(job.Timeout)) {
		if now, err := api.Job.Call(ctx, a.client, admin.Ref{ID: job.ID}); errors.Is(err, api.ErrNoDaemon) {
			stop(err)
		} else if now.Waiting != "" {
			stop(errors.New(now.Waiting))
		}
	}
}

func unfinished(job jobs.Job, last turns.Update) error {
	next := fmt.Sprintf("Its session and files are kept: `agenticmail ask --resume %s [\"a hint\"]` continues it, and `agenticmail tail %[1]s` shows every step.", job.ID)
	switch job.Outcome {
	case store.TimedOut:
		return exit{exitTimeout, fmt.Errorf("%s timed out: %s\n%s", job.ID, job.Diagnosis, next)}
	case store.Stuck:
		return exit{exitStuck, fmt.Errorf("%s got stuck: %s\n%s", job.ID, job.Diagnosis, next)}
	default:
		return errors.New(cmp.Or(last.Text, job.ID+" ended unfinished: "+job.Diagnosis))
	}
}
