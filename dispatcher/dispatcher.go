// Package dispatcher runs a turn for each lane that has mail to act on:
// claim, prompt, run, settle.
//
// It keeps no queue of its own. Signals only make it look at the store sooner,
// so a daemon that is killed at any moment loses nothing but time.
package dispatcher

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/config"
	"agenticmail/internal/home"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/wait"
)

// Options are what a Dispatcher works with.
type Options struct {
	Store  *store.Store
	Config *config.Live
	Office *post.Office
	Home   home.Dir
	// Hosts are all that this program knows. The config says which ones run here.
	Hosts map[string]hosts.Host
	// ToolsURL is where turns get their tools.
	ToolsURL string
	// Unattended gives a bridge's last interactive session on this node, if
	// it may be continued now because none is open.
	Unattended func(tx *store.Tx, bridge string) (store.Session, bool)
}

// Dispatcher runs one node's turns.
type Dispatcher struct {
	opts  Options
	store *store.Store
	// look asks the loop to look for work.
	look chan struct{}
	// joined tells this daemon from any other that has used its node name.
	joined time.Time
	// skipped are the accounts that the last claim found locked, and skippedTwice the last two. Only the loop uses them.
	skipped, skippedTwice []string

	mu sync.Mutex
	// runs are the turns under way, by the token of their tools.
	runs map[string]*turnRun
	// hosts are the names of those that run here.
	hosts []string
}

// retryPause is the wait before trying the store again after it failed.
const retryPause = 500 * time.Millisecond

// Join registers this node in the store, and takes up the turns that it left
// unfinished when it last ran.
func Join(ctx context.Context, opts Options) (*Dispatcher, error) {
	d := &Dispatcher{opts: opts, store: opts.Store, look: make(chan struct{}, 1), runs: map[string]*turnRun{}}
	return d, d.register(ctx)
}

// Run dispatches until ctx ends. It then gives the running turns the config's
// drain time, and interrupts the rest, which run again after a restart.
func (d *Dispatcher) Run(ctx context.Context) {
	life, interrupt := context.WithCancelCause(context.WithoutCancel(ctx))
	var chores, turns sync.WaitGroup
	chores.Go(func() { d.sweepUntil(life) })
	chores.Go(func() { d.watchHosts(life) })
	chores.Go(func() { d.watchVersions(ctx) })
	chores.Go(func() { d.noteWaitsUntil(ctx) })

	changed, unsubscribe := d.store.Subscribe(store.Work)
	defer unsubscribe()
	for ctx.Err() == nil {
		runs, pause, err := d.claim(ctx)
		if err != nil && ctx.Err() == nil {
			slog.Error("cannot look for work", "error", err)
			pause = retryPause
		}
		for _, t := range runs {
			d.enter(t)
			turns.Go(func() {
				defer d.leave(t.token)
				t.run(life)
			})
		}
		select {
		case <-changed:
		case <-d.look:
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}

	stop := func() { interrupt(&hosts.Failure{Kind: hosts.Interrupted, Message: "the daemon was stopped"}) }
	deadline := time.AfterFunc(time.Duration(d.opts.Config.Get().Dispatcher.Drain), stop)
	turns.Wait()
	deadline.Stop()
	stop()
	chores.Wait()
	d.resign()
}

// Sender names the turn that a tools token belongs to, while that turn lasts.
func (d *Dispatcher) Sender(token string) (post.Sender, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	t, ok := d.runs[token]
	if !ok {
		return post.Sender{}, false
	}
	return post.Sender{Account: t.account.Name, Turn: t.turn.ID}, true
}

// Lend frees a turn's slot while it waits for another agent, until it calls reclaim.
func (d *Dispatcher) Lend(turn int64) (reclaim func()) {
	t := d.runOf(turn)
	if t == nil {
		return func() {}
	}
	t.lent.Add(1)
	d.lookSoon()
	return func() { t.lent.Add(-1) }
}

// runOf gives a turn that is under way in this process, or nil.
func (d *Dispatcher) runOf(turn int64) *turnRun {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, t := range d.runs {
		if t.turn.ID == turn {
			return t
		}
	}
	return nil
}

func (d *Dispatcher) enter(t *turnRun) {
	d.mu.Lock()
	defer d.mu.Unlock()
	t.token = rand.Text()
	d.runs[t.token] = t
}

func (d *Dispatcher) leave(token string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.runs, token)
	d.lookSoon()
}

// free gives what is left of a limit on those of the running turns that count.
func (d *Dispatcher) free(limit int, counts func(*turnRun) bool) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, t := range d.runs {
		if counts(t) {
			limit--
		}
	}
	return limit
}

func (d *Dispatcher) freeSlots() int {
	return d.free(d.opts.Config.Get().Dispatcher.MaxConcurrent, func(t *turnRun) bool { return t.turn.HasModel() && !t.turn.ByHand && t.lent.Load() == 0 })
}

// maxUpkeep bounds the worktrees that are removed at once, as after a long stop.
const maxUpkeep = 2

func (d *Dispatcher) freeUpkeep() int {
	return d.free(maxUpkeep, func(t *turnRun) bool { return !t.turn.HasModel() && t.turn.Request == 0 && !t.isCheck() })
}

func (d *Dispatcher) lookSoon() { wait.Signal(d.look) }
