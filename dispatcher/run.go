package dispatcher

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/config"
	"agenticmail/internal/flow/branch"
	"agenticmail/internal/post"
	"agenticmail/internal/sandbox"
	"agenticmail/internal/schema"
	"agenticmail/internal/settle"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/fspath"
	"agenticmail/internal/sys/large"
	"agenticmail/internal/sys/proc"
	"agenticmail/internal/sys/wait"
	"agenticmail/internal/work"
)

// turnRun is a turn that this node has claimed, as things stood at the claim.
type turnRun struct {
	*Dispatcher
	config  *config.Config
	claimed time.Time

	account store.Account
	lane    store.Lane
	turn    store.Turn
	request store.Request
	mail    []store.Item
	// before is the last turn that had any of the mail, if it is run again.
	before  store.Turn
	session store.Session
	// granted is the access that the turn has beyond its account's.
	granted []store.Access
	// ownBudget is set if the person who began the work has a daily limit.
	ownBudget bool
	// schedule is set if the turn only runs its command.
	schedule store.Schedule

	// token is the key to the turn's tools.
	token string
	// mark begins each line of a prompt that frames other people's text.
	mark string
	// reader knows what the session has seen of the thread. It learns of the
	// mail that this turn has given the host only when another mail follows.
	reader *post.Reader
	given  []store.Mail
	// branch is nil in an account's own workspace.
	branch *branch.Turn
	// modelRuns counts the runs of the model that have ended, and used adds up their tokens.
	modelRuns  int
	used       hosts.Usage
	processes  sync.WaitGroup
	lease      lease
	folder     folder
	transcript transcript
	steering   steering
	// limits are the subscription's, as they were last saved.
	limits []hosts.Limit
	// lent counts the tool calls that are waiting for another agent.
	lent atomic.Int32
	// settling is set once the turn's end is this node's own doing.
	settling atomic.Bool
	// settled is set once that end is stored.
	settled bool
}

// result is what a turn has to send: an answer, or else a failure.
type result struct {
	words   string
	frame   post.Frame
	failure *hosts.Failure
}

// start stores the turn, and gives it its mail and its lane.
func (t *turnRun) start(tx *store.Tx) {
	work.Start(tx, &t.turn, t.mail, time.Duration(t.config.Dispatcher.Lease))
}

// run takes a turn from its claim to the freeing of its lane.
func (t *turnRun) run(life context.Context) {
	ctx, stop := context.WithCancelCause(life)
	defer stop(nil)
	defer t.release(life, t.watch(stop))
	slog.Info("turn started", "turn", t.turn.ID, "account", t.account.Name, "host", t.turn.Host, "mails", len(t.mail), "resumed", t.turn.Resumed)

	switch {
	case t.isCheck():
		t.check(ctx, life)
	case !t.turn.HasModel():
		t.workWithoutModel(ctx, life)
	case t.lane.Thread != 0:
		t.runOnBranch(ctx, life)
	default:
		t.settle(life, t.work(ctx, life))
	}
}

// release frees the lane. The answer does not wait for the CLI to exit, but the next turn does.
func (t *turnRun) release(life context.Context, unwatch func()) {
	t.processes.Wait()
	_ = fspath.RemoveAll(t.scratch()) // the next daemon clears what is left
	t.folder.tidy()
	if t.branch != nil {
		t.branch.Close()
	}
	unwatch()
	if t.settled {
		_ = t.retrying(life, t.store.In(store.Scope{}), func(tx *store.Tx) error {
			work.Free(tx, t.turn)
			return nil
		})
		return
	}
	t.persist(life, func(tx *store.Tx) error {
		return settle.Free(tx, t.opts.Office, t.turn, "the turn's end could not be recorded")
	})
}

// work runs the model once, in the account's workspace.
func (t *turnRun) work(ctx, life context.Context) result {
	turn, failure := t.prepare(ctx, branch.Briefing{})
	if failure != nil {
		return result{failure: failure}
	}
	outcome := t.runModel(ctx, life, turn)
	return result{words: outcome.Text, failure: outcome.Failure}
}

// scratch is the same path every time: the hosts describe their sandbox to the
// model again, in kilobytes, whenever a path in it has changed.
func (t *turnRun) scratch() string { return filepath.Join(t.opts.Home.Scratch(), t.lane.Name) }

func (t *turnRun) grant() (all sandbox.Grant) {
	for _, access := range t.granted {
		all = all.With(sandbox.Grant(access))
	}
	return all
}

// prepare lays out the turn's folder and says what the host is to run.
func (t *turnRun) prepare(ctx context.Context, briefing branch.Briefing) (hosts.Turn, *hosts.Failure) {
	p, dir := t.account.Persona, t.opts.Home
	turn := hosts.Turn{
		Account: t.account.Name, Workspace: t.session.Workspace, Scratch: t.scratch(), ToolsURL: t.opts.ToolsURL, ToolsToken: t.token,
		Session: t.session.ID, Borrowed: t.account.Kind == store.Bridge, Spent: t.session.Spent,
		Model: t.turn.Model, Effort: p.Effort, ServiceTier: p.ServiceTier, MCP: p.MCP,
	}
	err := os.MkdirAll(turn.Scratch, 0o700)
	if err == nil && turn.Workspace == dir.Workspace(t.account.Name) {
		err = os.MkdirAll(turn.Workspace, 0o700)
	}
	if info, statErr := os.Stat(turn.Workspace); err == nil && (statErr != nil || !info.IsDir()) {
		return turn, &hosts.Failure{
			Kind: hosts.Rejected, Message: "the workspace " + turn.Workspace + " is not a folder on " + t.config.Node,
			Fix: "Make it, or choose another with `agenticmail account set " + t.account.Name + " --workspace DIR`.",
		}
	}
	if err == nil {
		spec := sandbox.Spec{
			Account: t.account.Name, Host: t.turn.Host, Persona: p, Temporary: t.account.Temporary, Workspace: turn.Workspace, Repository: briefing.GitDirs,
			Grant: t.grant(),
		}
		err = sandbox.On(dir, t.config, t.opts.Hosts).Fill(ctx, spec, &turn)
	}
	if failure, ok := errors.AsType[*hosts.Failure](err); ok {
		return turn, failure
	}
	if err == nil {
		t.folder = newFolder(turn.Workspace, t.turn.ID, turn.Workspace != dir.Workspace(t.account.Name))
		err = t.writePrompt(ctx, briefing, &turn)
	}
	switch {
	case errors.Is(err, store.ErrUnavailable), err != nil && ctx.Err() != nil:
		return turn, &hosts.Failure{Kind: hosts.Interrupted, Message: cmp.Or(context.Cause(ctx), err).Error()}
	case proc.Shortage(err) != "":
		return turn, &hosts.Failure{Kind: hosts.Unavailable, Message: err.Error(), Fix: proc.Shortage(err)}
	case err != nil:
		return turn, &hosts.Failure{Kind: hosts.Transient, Message: "cannot prepare the turn: " + err.Error()}
	}
	return turn, nil
}

// settle commits the outcome together with the answer.
func (t *turnRun) settle(life context.Context, r result) {
	t.settling.Store(true)
	office, failure := t.opts.Office, r.failure
	var answer settle.Answer
	if failure == nil {
		// Even a daemon that is stopping waits its turn, or the answer would be lost.
		done, _ := large.Wait(context.WithoutCancel(life), int64(len(r.words))+t.folder.outboxSize())
		defer done()
		var err error
		if answer, err = t.answer(life, r); err != nil {
			failure = unsent(err)
		}
		defer answer.Stage(life, t.store)()
	}
	end := func(tx *store.Tx) error {
		if t.branch != nil {
			defer t.branch.Record(tx)
		}
		if failure != nil {
			return settle.Failure(tx, office, t.turn.ID, *failure)
		}
		return settle.Success(tx, office, t.turn.ID, answer)
	}
	if failure == nil {
		err := t.end(life, t.store.In(store.Scope{Thread: t.turn.Thread, Accounts: []string{t.account.Name}}), end)
		if t.settled = err == nil; !t.settled && !errors.Is(err, store.ErrUnavailable) {
			failure = unsent(err)
		}
	}
	if failure != nil {
		t.settled = t.end(life, t.store.Write, end) == nil
		slog.Warn("turn failed", "turn", t.turn.ID, "account", t.account.Name, "kind", failure.Kind, "error", failure.Message)
		return
	}
	slog.Info("turn done", "turn", t.turn.ID, "account", t.account.Name, "took", time.Since(t.claimed).Round(time.Millisecond))
}

// conclude is end for a turn that has no model's answer to send. If it fails, release interrupts the turn.
func (t *turnRun) conclude(life context.Context, write func(*store.Tx) error) {
	if t.end(life, t.store.Write, write) == nil {
		slog.Info("turn ended", "turn", t.turn.ID, "account", t.account.Name, "command", t.request.Command)
	}
}

// end commits a turn's end together with the rest of its transcript.
func (t *turnRun) end(life context.Context, transact store.Transactor, write func(*store.Tx) error) error {
	t.settling.Store(true)
	for t.transcript.unsaved() > eventsPerWrite && t.saveEvents(life) == nil {
		continue
	}
	return t.transcript.flush(func(events []store.Event, used hosts.Usage) error {
		return t.retrying(life, transact, func(tx *store.Tx) error {
			if tx.LoadTurn(t.turn.ID); t.displaced(tx) {
				return errDisplaced
			}
			tx.AddEvents(events)
			tx.Spend(t.turn.ID, used)
			return write(tx)
		})
	})
}

// answer does all that is slow about an answer: it reads the outbox, renders
// the message and checks it against the request's schema.
func (t *turnRun) answer(life context.Context, r result) (settle.Answer, error) {
	outbox, answered := t.folder.readOutbox(), false
	if len(outbox.Files)+len(outbox.Omitted) > 0 {
		_ = t.retrying(life, t.store.Read, func(tx *store.Tx) error {
			turn, _ := tx.Turn(t.turn.ID)
			answered = turn.Answered
			return nil
		})
	}
	final, err := post.NewFinal(r.words, outbox, r.frame, answered)
	return settle.Answer{Final: final, Misfit: schema.Validate(t.request.OutputSchema, r.words)}, err
}

func unsent(err error) *hosts.Failure {
	return &hosts.Failure{Kind: hosts.Rejected, Message: "the answer could not be sent: " + err.Error()}
}

// persist writes, and tries again for as long as the store is away and the
// daemon lives. What it cannot record is made good when the lease runs out.
func (t *turnRun) persist(life context.Context, fn func(*store.Tx) error) bool {
	return t.retrying(life, t.store.Write, func(tx *store.Tx) error {
		if t.displaced(tx) {
			return errDisplaced
		}
		return fn(tx)
	}) == nil
}

// ownScope covers the turn, its lane and its session.
func (t *turnRun) ownScope() store.Scope { return store.Scope{Accounts: []string{t.account.Name}} }

// retrying logs each failure, and gives the last.
func (t *turnRun) retrying(life context.Context, transact store.Transactor, fn func(*store.Tx) error) error {
	for {
		err := transact(context.WithoutCancel(life), fn)
		if err != nil {
			slog.Error("cannot record a turn", "turn", t.turn.ID, "error", err)
		}
		if !errors.Is(err, store.ErrUnavailable) || !wait.Sleep(life, retryPause) {
			return err
		}
	}
}
