package dispatcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/flow/branch"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/wait"
	"agenticmail/internal/work"
	"agenticmail/personas"
)

// Terminal is a person who wants to continue an agent's session by hand.
type Terminal struct {
	Account string
	// Thread picks one of several sessions. Without it, the agent's main or latest is meant.
	Thread int64
	// Waiting is told of each turn that has to end first.
	Waiting func(turn int64)
	// Run has the person run a program, and returns once that has gone. When ctx
	// ends, it has the program ended.
	Run func(ctx context.Context, program hosts.Program)
}

// Open gives a terminal a turn of its own, as soon as the lane is free. The turn
// has no mail and no timeout, and holds the lane until Run returns. ctx must end
// when the daemon begins to stop.
func (d *Dispatcher) Open(ctx context.Context, terminal Terminal) error {
	changed, unsubscribe := d.store.Subscribe(store.Turns)
	defer unsubscribe()
	for told := int64(0); ; {
		t := &turnRun{Dispatcher: d, config: d.opts.Config.Get(), claimed: time.Now()}
		var busy store.Turn
		if err := d.store.Write(ctx, func(tx *store.Tx) (err error) {
			busy, err = t.beginByHand(tx, terminal)
			return err
		}); err != nil {
			return err
		}
		if busy.ID == 0 {
			d.enter(t)
			defer d.leave(t.token)
			return t.runByHand(ctx, terminal)
		}
		if busy.ID != told {
			told = busy.ID
			terminal.Waiting(busy.ID)
		}
		if !wait.For(ctx, changed, 0) {
			return context.Cause(ctx)
		}
	}
}

// beginByHand starts a terminal's turn, or gives the turn that holds the lane.
func (t *turnRun) beginByHand(tx *store.Tx, terminal Terminal) (busy store.Turn, err error) {
	if t.account, err = t.opts.Office.Account(tx, terminal.Account); err != nil {
		return busy, err
	}
	a := t.account
	if _, opens := t.opts.Hosts[a.Host].(hosts.Opener); a.Kind != store.Agent || !opens {
		return busy, fmt.Errorf("%s is not an agent on a host whose sessions can be opened: `agenticmail account list` shows each one's host", a.Name)
	}
	last, err := lastWork(tx, a, terminal.Thread)
	if err != nil {
		return busy, err
	}
	busy, held := tx.BusyTurn(last.Lane)
	if held && busy.ByHand && busy.State == store.TurnRunning {
		return busy, fmt.Errorf("%s's session is open in another terminal: close that, or `agenticmail cancel %d`", a.Name, busy.ID)
	} else if held {
		return busy, nil
	}
	t.lane, _ = tx.Lane(last.Lane)
	t.request = store.Request{Account: a.Name, Lane: last.Lane, Lineage: last.Lineage}
	t.turn = store.Turn{
		Account: a.Name, Lane: last.Lane, Host: a.Host, Node: t.config.Node, Thread: last.Thread, Model: t.config.Model(a.Host, a.Persona), ByHand: true,
	}
	// A CLI on a terminal does not say what id a new session has, so no turn could resume it.
	if t.chooseSession(tx, store.Session{}); !t.turn.Resumed {
		return busy, fmt.Errorf("%s has no session to open (%s): `agenticmail send %[1]s TEXT --wait` starts one", a.Name, cmp.Or(t.turn.FreshReason, "it has had no turn yet"))
	}
	t.start(tx)
	return store.Turn{}, nil
}

// lastWork gives a request whose lane, thread and lineage choose the session to open.
func lastWork(tx *store.Tx, a store.Account, thread int64) (store.Request, error) {
	if thread == 0 && (a.Persona.Repo != "" || a.Persona.Session == personas.SessionPerThread) {
		for _, latest := range tx.Turns(a.Name, 1) {
			thread = latest.Thread
		}
	}
	if thread == 0 {
		return store.Request{Lane: a.Name}, nil
	}
	for _, r := range slices.Backward(tx.ThreadRequests(thread, maxBurst)) {
		if r.Account == a.Name && r.Command == "" && len(tx.TurnsFor(r)) > 0 {
			return r, nil
		}
	}
	return store.Request{}, fmt.Errorf("%s has had no turn in thread %d: `agenticmail turns %[1]s` shows its threads", a.Name, thread)
}

// runByHand is run for a terminal's turn.
func (t *turnRun) runByHand(asked context.Context, terminal Terminal) error {
	ctx, stop := context.WithCancelCause(asked)
	defer stop(nil)
	defer t.release(asked, t.watch(stop))
	slog.Info("session opened", "turn", t.turn.ID, "account", t.account.Name)

	err := t.attach(ctx, asked, terminal)
	t.conclude(asked, func(tx *store.Tx) error {
		switch turn, running := tx.RunningTurn(t.turn.ID); {
		case !running:
		case err != nil:
			work.Fail(tx, turn, store.TurnInterrupted, hosts.Failure{Kind: hosts.Interrupted, Message: err.Error()})
		default:
			work.Finish(tx, turn)
		}
		return nil
	})
	return err
}

// attach prepares the turn as for a model, and hands it to the terminal.
func (t *turnRun) attach(ctx, life context.Context, terminal Terminal) (err error) {
	var briefing branch.Briefing
	if t.lane.Thread != 0 {
		t.branch = t.newBranchTurn(life)
		if briefing, err = t.branch.Enter(ctx); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, t.branch.Leave(context.WithoutCancel(ctx))) }()
	}
	turn, failure := t.prepare(ctx, briefing)
	if failure == nil {
		failure = t.admit(ctx, turn)
	}
	if failure != nil {
		return failure
	}
	turn.Leash = t.lease.leash()
	program, err := t.opts.Hosts[t.turn.Host].(hosts.Opener).Interactive(ctx, turn)
	if err == nil {
		terminal.Run(ctx, program)
	}
	return err
}
