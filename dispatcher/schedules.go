package dispatcher

import (
	"context"
	"os"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/flow/schedule"
	"agenticmail/internal/sandbox"
	"agenticmail/internal/settle"
	"agenticmail/internal/store"
)

// maxChecks bounds the schedules' commands that run at once on a node.
const maxChecks = 2

// RunSchedules sends each schedule's mail when it is due, until ctx ends.
func (d *Dispatcher) RunSchedules(ctx context.Context) error {
	d.store.WhenDue(ctx, "run the schedules", (*store.Tx).NextScheduled, func() error {
		return d.store.Write(ctx, func(tx *store.Tx) error { return schedule.RunDue(tx, d.opts.Office) })
	}, store.Schedules)
	return nil
}

// claimChecks starts a turn with no model for each schedule whose command is due.
// It takes no slot. The command may be an agent's work, so it waits while turns are paused.
func (r *round) claimChecks(tx *store.Tx) {
	for range r.free(maxChecks, (*turnRun).isCheck) {
		lane, s, ok := tx.NextCheck(r.config.Node, r.attempted(tx))
		if !ok {
			return
		}
		t := r.newRun(tx, lane)
		t.schedule = s
		t.start(tx)
		r.runs = append(r.runs, t)
	}
}

func (t *turnRun) isCheck() bool { return t.schedule.Name != "" }

// check runs a schedule's command, and ends the turn in the write that sends or skips the mail.
func (t *turnRun) check(ctx, life context.Context) {
	end := schedule.Check(ctx, t.opts.Office, t.schedule, func() (sandbox.Result, error) { return t.runCheck(ctx) })
	if end != nil {
		t.conclude(life, func(tx *store.Tx) error { return settle.Finish(tx, t.turn.ID, end) })
	}
}

// runCheck runs the command in the agent's workspace or, with no right to write, in its repository.
func (t *turnRun) runCheck(ctx context.Context) (sandbox.Result, error) {
	a, dir := t.account, t.opts.Home
	spec := sandbox.Spec{Account: a.Name, Host: a.Host, Persona: a.Persona, Temporary: a.Temporary, Workspace: t.config.Folder(dir, a.Name, a.Host, a.Persona)}
	if a.Persona.Repo != "" {
		if spec.Workspace = a.Persona.Repo; a.Persona.Access != hosts.Full {
			spec.Persona.Access = hosts.ReadOnly
		}
	}
	if spec.Workspace == dir.Workspace(a.Name) {
		if err := os.MkdirAll(spec.Workspace, 0o700); err != nil {
			return sandbox.Result{}, err
		}
	}
	if _, err := os.Stat(spec.Workspace); err != nil {
		return sandbox.Result{}, err
	}
	command := sandbox.Command{Script: t.schedule.If, Timeout: time.Duration(t.config.Timeout(a.Persona)), Leash: t.lease.leash()}
	return sandbox.On(dir, t.config, t.opts.Hosts).Run(ctx, spec, command)
}
