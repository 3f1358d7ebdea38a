// Package jobs shows, starts and resumes delegated jobs.
package jobs

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/flow/job"
	"agenticmail/internal/store"
	"agenticmail/internal/text/term"
)

// Job is a delegated job, as its latest request stands.
type Job struct {
	// ID is also the name of the job's account.
	ID      string `json:"id"`
	Host    string `json:"host"`
	Folder  string `json:"folder"`
	Subject string `json:"subject"`
	// Branch holds the changes of a job with a worktree, once it has made any.
	Branch string `json:"branch,omitempty"`
	JobSettings
	Request int64     `json:"request"`
	Thread  int64     `json:"thread"`
	AskedAt time.Time `json:"askedAt"`
	// Outcome is empty while the job is open.
	Outcome store.Outcome `json:"outcome"`
	// Waiting says what keeps an open job from running, if anything does.
	Waiting string `json:"waiting,omitempty"`
	// Diagnosis says why the job ended unfinished.
	Diagnosis string `json:"diagnosis,omitempty"`
	SessionID string `json:"sessionId,omitempty"`
	// Usage adds up the request's turns.
	hosts.Usage
}

// Query bounds a list of jobs. A limit of 0 is none.
type Query struct {
	Limit int `json:"limit"`
}

// List lists the jobs that can be resumed, newest first.
func List(ctx context.Context, a *admin.Admin, in Query) ([]Job, error) {
	return admin.Read(ctx, a, func(tx *store.Tx) ([]Job, error) {
		q, all := a.QueueView(tx), []Job{}
		for _, j := range tx.Jobs(in.Limit) {
			if account, ok := tx.Account(j.Account); ok {
				all = append(all, describe(q, account))
			}
		}
		return all, nil
	})
}

// Get shows one job.
func Get(ctx context.Context, a *admin.Admin, in admin.Ref) (Job, error) {
	return admin.Read(ctx, a, func(tx *store.Tx) (Job, error) {
		_, account, err := findJob(tx, in.ID)
		if err != nil {
			return Job{}, err
		}
		return describe(a.QueueView(tx), account), nil
	})
}

func findJob(tx *store.Tx, id string) (store.Job, store.Account, error) {
	name := strings.ToLower(strings.TrimSpace(id))
	found, isJob := tx.Job(name)
	account, ok := tx.Account(name)
	if !isJob || !ok {
		return found, account, admin.NotFound("there is no job %q: `agenticmail jobs` lists them, each until %d days after its last turn", id, job.KeepDays)
	}
	return found, account, nil
}

func describe(q *admin.QueueView, a store.Account) Job {
	p, cfg, r := a.Persona, q.Config.Get(), q.Tx.JobRequest(a.Name)
	thread, _ := q.Tx.Thread(r.Thread)
	view := Job{
		ID: a.Name, Host: a.Host, Folder: cmp.Or(p.Repo, p.Workspace), Subject: thread.Subject,
		JobSettings: JobSettings{p.Role, cfg.Model(a.Host, p), p.Effort, p.Access, p.ServiceTier, cfg.Timeout(p)},
		Request:     r.ID, Thread: r.Thread, AskedAt: r.OpenedAt, Outcome: r.Outcome(),
	}
	if b, ok := q.Tx.Branch(r.Lane); ok && b.State != "" {
		view.Branch = b.Name
	}
	var last store.Turn
	for _, last = range q.Tx.TurnsFor(r) {
		view.SessionID = last.SessionID
		view.Add(last.Usage)
	}
	switch _, busy := q.Busy[r.Lane]; {
	case r.Outcome() == store.StillOpen && !busy:
		view.Waiting = cmp.Or(q.Obstacle(a, r.Lane), q.Awaiting(r.Lead()))
		for _, d := range q.Tx.DeliveriesFor(r.ID) {
			if d.Wake == store.Held {
				view.Waiting = "held: " + d.Reason
			}
		}
	case r.Outcome() == store.TimedOut, r.Outcome() == store.Stuck:
		view.Diagnosis = last.Error + ". " + lastStep(q.Tx, last)
	case r.Outcome() != store.StillOpen && !r.Outcome().Succeeded():
		view.Diagnosis = cmp.Or(last.Error, string(r.Outcome()))
	}
	return view
}

// lastStep tells a turn that was cut short at work from one that hung.
func lastStep(tx *store.Tx, turn store.Turn) string {
	step, ok := tx.LastStep(turn.ID)
	if !ok {
		return "The model had not yet taken any step."
	}
	return fmt.Sprintf("Last seen, %s before the end (%s): %s", turn.EndedAt.Sub(step.At).Round(time.Second), step.Kind, term.Line(step.Text, 300))
}
