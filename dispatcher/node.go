package dispatcher

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/home"
	"agenticmail/internal/settle"
	"agenticmail/internal/store"
	"agenticmail/internal/version"
)

func scratchRoot(dir home.Dir) string { return filepath.Join(dir.Private(), "turns") }
func lockRoot(dir home.Dir) string    { return filepath.Join(dir.Private(), "locks") }

// register records this node. The lock on its home proves that whatever ran
// under its name before is dead, so those turns need not wait for their leases.
func (d *Dispatcher) register(ctx context.Context) error {
	if err := os.RemoveAll(scratchRoot(d.opts.Home)); err != nil {
		return err
	}
	if err := os.MkdirAll(lockRoot(d.opts.Home), 0o700); err != nil {
		return err
	}
	d.findHosts(ctx)
	name := d.opts.Office.Config().Node
	machine, _ := os.Hostname()
	self := store.Node{Name: name, Home: machine + ":" + string(d.opts.Home), Version: version.String()}
	return d.store.Write(ctx, func(tx *store.Tx) error {
		if !d.store.Shared() {
			tx.Adopt(name)
		} else if other, ok := tx.Node(name); ok && other.Home != self.Home && other.AliveUntil.After(tx.Now()) {
			return fmt.Errorf("another daemon (%s) uses this database under the node name %q: set `node` in config.toml to a name of its own", other.Home, name)
		}
		self.StartedAt = tx.Now()
		tx.SaveNode(&self)
		d.beat(tx, time.Duration(d.opts.Office.Config().Dispatcher.Lease))
		// A restart is how people apply a sign-in or a new PATH.
		settle.ResumeHosts(tx, func(w store.HostWait) bool { return w.Node == name && w.Failure == hosts.Unavailable })
		return d.reap(tx, "the daemon stopped during the turn", func(t store.Turn) bool { return t.Node == name })
	})
}

// findHosts settles which hosts run here. Among several nodes, one that lacks
// a CLI leaves that host's agents to the others. A lone node tries, so that
// the failure tells the operator what to install.
func (d *Dispatcher) findHosts(ctx context.Context) {
	known := d.running()
	found := slices.DeleteFunc(slices.Clone(d.opts.Office.Config().Dispatcher.Hosts), func(name string) bool {
		return d.store.Shared() && !slices.Contains(known, name) && !d.opts.Hosts[name].Probe(ctx).Found
	})
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hosts = found
}

func (d *Dispatcher) running() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.hosts
}

// beat tells the other nodes how long to count on this one.
func (d *Dispatcher) beat(tx *store.Tx, lasts time.Duration) {
	if node, ok := tx.Node(d.opts.Office.Config().Node); ok {
		node.Hosts, node.AliveUntil = d.running(), tx.Now().Add(lasts)
		tx.SaveNode(&node)
	}
}

// resign lets other nodes take over at once.
func (d *Dispatcher) resign() {
	err := d.store.Write(context.Background(), func(tx *store.Tx) error {
		d.beat(tx, 0)
		tx.Signal(store.Work)
		return nil
	})
	if err != nil {
		slog.Error("cannot sign off", "error", err)
	}
}

// reap takes turns away from a daemon that is gone, so that their mail runs again.
func (d *Dispatcher) reap(tx *store.Tx, why string, gone func(store.Turn) bool) error {
	for _, turn := range tx.BusyTurns() {
		if !gone(turn) {
			continue
		}
		if err := settle.Failure(tx, d.opts.Office, turn.ID, hosts.Failure{Kind: hosts.Interrupted, Message: why}); err != nil {
			return err
		}
		settle.Release(tx, turn.ID)
	}
	return nil
}

// runs reports whether a turn is under way in this process.
func (d *Dispatcher) runs(turn int64) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, j := range d.jobs {
		if j.turn.ID == turn {
			return true
		}
	}
	return false
}

// keepHouse does what time alone makes due, until ctx ends.
func (d *Dispatcher) keepHouse(ctx context.Context) {
	for {
		limits := d.opts.Office.Config().Dispatcher
		pause := time.Duration(limits.Sweep)
		if d.store.Shared() {
			pause = min(pause, time.Duration(limits.Lease)/renewals)
		}
		d.findHosts(ctx)
		if err := d.store.Write(ctx, d.sweep); err != nil && ctx.Err() == nil {
			slog.Error("cannot sweep the store", "error", err)
		}
		d.lookSoon() // a node that has gone silent sends no signal
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func (d *Dispatcher) sweep(tx *store.Tx) error {
	office := d.opts.Office
	limits := office.Config().Dispatcher
	if d.store.Shared() {
		d.beat(tx, time.Duration(limits.Lease))
	}
	tx.ForgetEvents(tx.Now().Add(-time.Duration(limits.KeepTranscripts)))
	expired := func(tx *store.Tx) error {
		return d.reap(tx, "the turn's node lost its lease", func(t store.Turn) bool { return t.LeaseUntil.Before(tx.Now()) && !d.runs(t.ID) })
	}
	// A chore that fails must not silence the heartbeat.
	for _, chore := range []func(*store.Tx) error{expired, office.Nudge, office.ReportStrangers} {
		if err := tx.Attempt(chore); err != nil {
			slog.Error("a chore failed", "error", err)
		}
	}
	return nil
}
