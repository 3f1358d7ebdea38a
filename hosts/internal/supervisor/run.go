package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
)

// Run is a command as the daemon sees it.
type Run struct {
	child  *child
	mark   mark
	finish chan struct{}

	// over tells relay to return, and stopped is what it leaves behind.
	over     chan struct{}
	relaying sync.WaitGroup
	stopped  bool

	// early is the result of a command that was stopped before its program started.
	early *Result
}

// Start hands a command to a supervisor, with stdio as its three standard streams,
// and waits until the program has started. The command is stopped when ctx ends,
// or when its deadline passes. until delivers later ones.
func Start(ctx context.Context, command Command, stdio []*os.File, deadline time.Time, until <-chan time.Time) (*Run, error) {
	if ctx.Err() != nil {
		return &Run{early: &Result{Code: noCode, Stopped: true}}, nil //nolint:nilerr // Being stopped is a result.
	}
	first := order{Job: &command, Mark: newMark(), Until: latest(deadline, until)}
	for _, f := range stdio {
		first.stdio = append(first.stdio, int(f.Fd()))
	}
	c, err := spares.assign(first)
	if err != nil {
		return nil, fmt.Errorf("no supervisor: %w", err)
	}
	r := &Run{child: c, mark: first.Mark, finish: make(chan struct{}, 1), over: make(chan struct{})}
	r.relaying.Go(func() { r.relay(ctx, until) })

	switch rep := r.await(); {
	case rep.Failure != "":
		return nil, errors.New(rep.Failure)
	case !rep.Started:
		r.early = &rep.Result
	}
	return r, nil
}

// Finish gives the program a grace period to exit, after which it is ended.
func (r *Run) Finish() {
	select {
	case r.finish <- struct{}{}:
	default:
	}
}

// Wait returns when the tree has gone. It must be called exactly once.
func (r *Run) Wait() Result {
	if r.early != nil {
		return *r.early
	}
	spares.restock()
	return r.await().Result
}

// latest takes the deadlines that are already waiting and returns the last.
func latest(deadline time.Time, until <-chan time.Time) time.Time {
	for {
		select {
		case next, ok := <-until:
			if !ok {
				return deadline
			}
			deadline = next
		default:
			return deadline
		}
	}
}

// relay passes on the daemon's wishes until the command is over.
func (r *Run) relay(ctx context.Context, until <-chan time.Time) {
	stop := ctx.Done()
	for {
		var o order
		select {
		case <-r.over:
			return
		case <-stop:
			o.Stop, r.stopped, stop = true, true, nil
		case <-r.finish:
			o.Finish = true
		case deadline, ok := <-until:
			if !ok {
				until = nil
				continue
			}
			o.Until = deadline
		}
		if o.Stop || o.Finish {
			// A supervisor that is silent past all its own limits is frozen.
			_ = r.child.conn.SetReadDeadline(time.Now().Add(finishGrace + stopGrace + 2*killTimeout))
		}
		_ = r.child.sendOrder(o) // If the supervisor has died, await sees it.
	}
}

// await reads the next report, and after the last one gives up the supervisor.
func (r *Run) await() report {
	var rep report
	err := r.child.dec.Decode(&rep)
	if err == nil && rep.Started {
		return rep
	}
	close(r.over)
	if err == nil && !rep.Leaving {
		r.relaying.Wait() // No order of this command may reach the next.
		_ = r.child.conn.SetReadDeadline(time.Time{})
		spares.put(r.child)
		return rep
	}

	// The tree is scanned first, while a frozen supervisor still holds it together.
	orphans := &tree{mark: r.mark}
	if err != nil {
		orphans.scan()
	}
	r.child.dismiss()
	r.relaying.Wait()
	if err != nil {
		orphans.kill()
		rep.Result = Result{Code: noCode, Stopped: r.stopped, Trouble: "the turn's supervisor died, so its processes were killed"}
	}
	return rep
}
