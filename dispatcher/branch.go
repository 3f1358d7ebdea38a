package dispatcher

import (
	"context"
	"strings"

	"agenticmail/hosts"
	"agenticmail/internal/flow/branch"
	"agenticmail/internal/post"
	"agenticmail/internal/sandbox"
	"agenticmail/internal/settle"
	"agenticmail/internal/store"
)

func (t *turnRun) newBranchTurn(life context.Context) *branch.Turn {
	return branch.New(branch.Options{
		Store: t.store, Config: t.config, Office: t.opts.Office, Home: t.opts.Home, Sandbox: sandbox.On(t.opts.Home, t.config, t.opts.Hosts),
		Account: t.account, Turn: t.turn, Request: t.request, Mail: t.mail, Grant: t.grant(),
		Persist: func(write func(*store.Tx) error) bool { return t.persist(life, write) },
		Leash:   t.lease.leash,
		Log:     func(e hosts.Event) { t.transcript.add(t.turn.ID, e) },
	})
}

// runOnBranch runs and settles a turn in a thread's worktree. An improvement
// that has attempts left is queued again, and is not answered yet.
func (t *turnRun) runOnBranch(ctx, life context.Context) {
	if r := t.workOnBranch(ctx, life); r.failure != nil || !t.branch.AttemptsLeft() {
		t.settle(life, r)
		return
	}
	t.conclude(life, func(tx *store.Tx) error {
		settle.Again(tx, t.turn.ID)
		return nil
	})
}

// workOnBranch is work in a thread's worktree. The model may run several times,
// and the answer has to wait for the commit and its verification.
func (t *turnRun) workOnBranch(ctx, life context.Context) (r result) {
	t.branch = t.newBranchTurn(life)
	if t.before.State == store.TurnDone { // an earlier attempt, which nothing interrupted
		t.before = store.Turn{}
	}
	var turn hosts.Turn
	briefing, err := t.branch.Open(ctx)
	if err == nil {
		var failure *hosts.Failure
		if turn, failure = t.prepare(ctx, briefing); failure != nil {
			return result{failure: failure}
		}
		r.words, err = t.branch.Work(ctx, func(ctx context.Context, feedback string) (string, error) {
			outcome := t.runModel(ctx, life, t.withFeedback(turn, feedback))
			if t.processes.Wait(); outcome.Failure != nil {
				return "", outcome.Failure
			}
			return outcome.Text, nil
		})
	}
	if err == nil && t.branch.AttemptsLeft() {
		return result{failure: t.overDaily(ctx, t.used)}
	}
	if err == nil {
		r.frame, err = t.branch.Report(ctx)
	}
	if err == nil {
		return r
	}
	failure := *branch.Failure(ctx, err)
	if failure.Kind == post.TurnLimit || failure.Kind == post.DailyLimit {
		t.branch.Keep(ctx)
	}
	// These end the request at once, so the same mail can say where the edits are. Otherwise upkeep does.
	if kind := failure.Kind; (kind == hosts.Rejected || kind == settle.Timeout || kind == settle.Stuck) && t.opts.Office.SeesDetails(t.request) {
		failure.Fix = strings.TrimSpace(failure.Fix + "\n\n" + t.branch.SetAside(ctx, err))
	}
	return result{failure: &failure}
}

// withFeedback gives a further run of a turn's model. Only a new session needs the mail again.
func (t *turnRun) withFeedback(turn hosts.Turn, feedback string) hosts.Turn {
	turn.Session, turn.Spent = t.session.ID, t.session.Spent
	switch {
	case feedback == "":
	case t.modelRuns > 0:
		turn.Prompt, turn.Images = feedback, nil
	default:
		turn.Prompt += "\n\n" + feedback
	}
	return turn
}

// workWithoutModel carries out a command, or a branch's upkeep, and ends the turn.
func (t *turnRun) workWithoutModel(ctx, life context.Context) {
	t.branch = t.newBranchTurn(life)
	if end := t.branch.Serve(ctx); end != nil {
		t.conclude(life, end)
	}
}
