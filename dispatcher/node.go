package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/settle"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/fspath"
	"agenticmail/internal/sys/wait"
	"agenticmail/internal/version"
)

// register records this node. The lock on its home proves that whatever ran
// there under its name is dead, so those turns need not wait for their leases.
func (d *Dispatcher) register(ctx context.Context) error {
	if err := fspath.RemoveAll(d.opts.Home.Scratch()); err != nil {
		return err
	}
	d.findHosts(ctx)
	d.eachHost(func(host string) { d.compareVersion(ctx, host) })
	name := d.opts.Config.Get().Node
	return d.store.Write(ctx, func(tx *store.Tx) error {
		if !d.store.Shared() {
			tx.Adopt(name)
		} else if other, ok := tx.Node(name); ok && other.Home != d.opts.Home.Place() && other.AliveUntil.After(tx.Now()) {
			return nameTaken(other)
		}
		d.joined = tx.Now()
		d.beat(tx)
		// A restart is how people apply a sign-in or a new PATH.
		settle.ResumeHosts(tx, func(w store.HostWait) bool { return w.Node == name && w.Failure == hosts.Unavailable })
		ours := slices.DeleteFunc(tx.BusyTurns(), func(t store.Turn) bool { return t.Node != name })
		return d.reap(tx, ours, "the daemon stopped during the turn")
	})
}

func nameTaken(by store.Node) error {
	return fmt.Errorf("another daemon (%s) uses this database under the node name %q: set `node` in config.toml to a name of its own", by.Home, by.Name)
}

// watchHosts notices a CLI that is installed later. It is apart from the
// heartbeat, which must not wait for a CLI that hangs.
func (d *Dispatcher) watchHosts(ctx context.Context) {
	for wait.Sleep(ctx, time.Duration(d.opts.Config.Get().Dispatcher.Sweep)) {
		d.findHosts(ctx)
		d.lookSoon()
	}
}

// findHosts settles which hosts this node offers. Among several nodes, one that
// lacks a CLI leaves that host's agents to the others.
func (d *Dispatcher) findHosts(ctx context.Context) {
	known := d.offered()
	found := slices.DeleteFunc(slices.Clone(d.opts.Config.Get().Dispatcher.Hosts), func(name string) bool {
		return d.store.Shared() && !slices.Contains(known, name) && !d.opts.Hosts[name].Probe(ctx).Found
	})
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hosts = found
}

// attempted adds to the hosts on offer here those that no node offers, so that
// the failure tells the operator what to install.
func (d *Dispatcher) attempted(tx *store.Tx) []string {
	offered := d.offered()
	return slices.DeleteFunc(slices.Clone(d.opts.Config.Get().Dispatcher.Hosts), func(host string) bool {
		return !slices.Contains(offered, host) && slices.ContainsFunc(tx.Nodes(), func(n store.Node) bool { return slices.Contains(n.Hosts, host) })
	})
}

func (d *Dispatcher) offered() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.hosts
}

// beat tells the other nodes to count on this one for another lease.
func (d *Dispatcher) beat(tx *store.Tx) {
	d.announce(tx, tx.Now().Add(time.Duration(d.opts.Config.Get().Dispatcher.Lease)))
}

func (d *Dispatcher) announce(tx *store.Tx, aliveUntil time.Time) {
	cfg := d.opts.Config.Get()
	tx.Beat(time.Duration(cfg.Dispatcher.Lease))
	tx.SaveNode(&store.Node{
		Name: cfg.Node, Home: d.opts.Home.Place(), Hosts: d.offered(), Version: version.String(), StartedAt: d.joined, AliveUntil: aliveUntil,
	})
}

// resign lets other nodes take over at once. Another daemon may have this node's name
// by now: a clone of this machine, or one that came while this one was frozen.
func (d *Dispatcher) resign() {
	err := d.store.Apply(context.Background(), func(tx *store.Tx) {
		if node, _ := tx.Node(d.opts.Config.Get().Node); node.StartedAt.Equal(d.joined) {
			d.announce(tx, tx.Now())
			tx.Signal(store.Work)
		}
	})
	if err != nil {
		slog.Error("cannot sign off", "error", err)
	}
}

// reap frees the lanes of turns whose daemon is gone.
func (d *Dispatcher) reap(tx *store.Tx, turns []store.Turn, why string) error {
	for _, turn := range turns {
		if err := settle.Free(tx, d.opts.Office, turn, why); err != nil {
			return err
		}
	}
	return nil
}

// sweepUntil does what time alone makes due, until ctx ends.
func (d *Dispatcher) sweepUntil(ctx context.Context) {
	for {
		limits := d.opts.Config.Get().Dispatcher
		pause := time.Duration(limits.Sweep)
		if d.store.Shared() {
			pause = min(pause, time.Duration(limits.Lease)/renewals)
		}
		if err := d.sweep(ctx); errors.Is(err, store.ErrUnavailable) {
			slog.Error("cannot sweep the store", "error", err)
			pause = min(pause, retryPause)
		} else if err != nil && ctx.Err() == nil {
			slog.Error("this node starts no turns", "error", err)
		}
		d.lookSoon() // a node that has gone silent sends no signal
		if !wait.Sleep(ctx, pause) {
			return
		}
	}
}

func (d *Dispatcher) sweep(ctx context.Context) error {
	if d.store.Shared() {
		if err := d.store.WriteIn(ctx, store.Scope{Heartbeats: true}, d.heartbeat); err != nil {
			return err
		}
	}
	expired := func(tx *store.Tx) error {
		lost := slices.DeleteFunc(tx.ExpiredTurns(), func(t store.Turn) bool { return d.runOf(t.ID) != nil })
		return d.reap(tx, lost, "the turn's node lost its lease")
	}
	forget := func(tx *store.Tx) error {
		tx.ForgetEvents(tx.Now().Add(-time.Duration(d.opts.Config.Get().Dispatcher.KeepTranscripts)))
		return nil
	}
	office := d.opts.Office
	for _, chore := range []func(*store.Tx) error{expired, forget, office.Nudge, office.ReportStrangers, office.ExpireDecisions, office.AskWaitingSenders} {
		// A chore that finds nothing to do, as most do, holds up no turn.
		if err := d.store.WriteIn(ctx, store.Scope{}, chore); errors.Is(err, store.ErrUnavailable) || ctx.Err() != nil {
			return err
		} else if err != nil {
			slog.Error("a chore failed", "error", err)
		}
	}
	return nil
}

func (d *Dispatcher) heartbeat(tx *store.Tx) error {
	if other, _ := tx.Node(d.opts.Config.Get().Node); !other.StartedAt.Equal(d.joined) && other.AliveUntil.After(tx.Now()) {
		return nameTaken(other)
	}
	d.beat(tx)
	return nil
}
