package bridge

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"agenticmail/internal/store"
	"agenticmail/internal/sys/proc"
)

// lifeCheck is how often a session's process is looked for, while something
// depends on its end. No signal tells of that.
const lifeCheck = 2 * time.Second

var errDismissed = errors.New("the waiter is no longer wanted")

// waiters are the hooks that wait for mail: at most one for each session, and
// for each CLI, which starts a new session whenever its user clears the old.
type waiters struct {
	mu  sync.Mutex
	all []*waiter
}

type waiter struct {
	session string
	cli     int
	dismiss context.CancelCauseFunc
}

func (ws *waiters) enter(w *waiter) (leave func()) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, other := range ws.all {
		if other.session == w.session || other.cli == w.cli && w.cli != 0 {
			other.dismiss(errDismissed)
		}
	}
	ws.all = append(ws.all, w)
	return func() {
		ws.mu.Lock()
		defer ws.mu.Unlock()
		ws.all = slices.DeleteFunc(ws.all, func(other *waiter) bool { return other == w })
	}
}

func (ws *waiters) dismiss(session string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, w := range ws.all {
		if w.session == session {
			w.dismiss(errDismissed)
		}
	}
}

// wait holds a hook until there is mail that no session has heard of.
func (c call) wait(ctx context.Context) error {
	ctx, dismiss := context.WithCancelCause(ctx)
	defer dismiss(nil)
	defer c.waiters.enter(&waiter{c.Session, c.process.PID, dismiss})()
	if err := c.awaitMail(ctx); !errors.Is(context.Cause(ctx), errDismissed) {
		return err
	}
	return nil
}

// owner is the process that a waiter must not outlive. One that calls again
// after the daemon's restart may have lost its CLI meanwhile.
func (c call) owner(tx *store.Tx) proc.Info {
	if c.process.PID != 0 {
		return c.process
	}
	if s, _ := tx.BridgeSession(c.name, c.Session); s.PID != 0 {
		return proc.Info{PID: s.PID, Born: s.Born}
	}
	parent, _ := proc.Inspect(c.Parent)
	return parent
}

func (c call) awaitMail(ctx context.Context) error {
	owner, err := store.Get(ctx, c.store, c.owner)
	if err != nil {
		return err
	}
	alive := time.NewTicker(lifeCheck)
	defer alive.Stop()
	changed, unsubscribe := c.store.Subscribe(store.MailOf(c.name))
	defer unsubscribe()
	// The mail that is there already is for the event's ordinary hook, which
	// runs beside this one: a session must not start a turn merely by opening.
	ordinaryHook := time.After(min(time.Until(c.Deadline), time.Second))
	var mail <-chan struct{}
	for {
		look := true
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ordinaryHook:
			mail = changed
		case <-mail:
		case <-alive.C:
			look = false
		}
		// A CLI that is killed outright leaves its hooks running.
		if !proc.Alive(owner.PID, owner.Born) {
			return nil
		}
		if look {
			if told, err := c.tell(ctx); told || err != nil {
				return err
			}
		}
	}
}
