package dispatcher

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/sandbox"
	"agenticmail/internal/settle"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/wait"
)

const (
	// versionPause is how often a CLI is asked for its version. Only an update behind a wrapper needs that.
	versionPause = 5 * time.Minute
	// versionTimeout keeps a CLI that hangs from holding up the daemon's start.
	versionTimeout = 5 * time.Second
)

func (d *Dispatcher) machine() sandbox.Machine {
	return sandbox.On(d.opts.Home, d.opts.Config.Get(), d.opts.Hosts)
}

// admit gives the failure of a turn whose host may not run it, because its CLI has not passed its check.
func (t *turnRun) admit(ctx context.Context, turn hosts.Turn) *hosts.Failure {
	return t.machine().Admit(ctx, t.turn.Host, turn.Access)
}

// eachHost runs a function for all of this node's hosts at once, so that a slow CLI holds up no other.
func (d *Dispatcher) eachHost(run func(host string)) {
	var running sync.WaitGroup
	for _, host := range d.opts.Config.Get().Dispatcher.Hosts {
		running.Go(func() { run(host) })
	}
	running.Wait()
}

func (d *Dispatcher) compareVersion(ctx context.Context, host string) {
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	d.machine().Checker(host).CompareVersion(ctx)
}

// watchVersions checks each CLI that has changed, even before mail comes for it,
// and begins or ends the wait of its sandboxed mail, until ctx ends.
func (d *Dispatcher) watchVersions(ctx context.Context) {
	d.eachHost(func(host string) {
		for compared := time.Now(); ctx.Err() == nil; {
			if time.Since(compared) >= versionPause {
				compared = time.Now()
				d.compareVersion(ctx, host)
			}
			if err := d.followCheck(ctx, host); err != nil && ctx.Err() == nil {
				slog.Error("cannot follow a host's check", "host", host, "error", err)
			}
			wait.Sleep(ctx, time.Duration(d.opts.Config.Get().Dispatcher.Sweep))
		}
	})
}

// followCheck brings a host's check up to date, and its wait in line with that.
func (d *Dispatcher) followCheck(ctx context.Context, host string) error {
	node, checker := d.opts.Config.Get().Node, d.machine().Checker(host)
	settled := checker.Settled()
	needed, err := store.Get(ctx, d.store, func(tx *store.Tx) bool {
		_, waits := settle.UnconfinedWait(tx, node, host)
		return waits || !settled && settle.NeedsCheck(tx, node, host)
	})
	if err != nil || !needed {
		return err
	}
	record, err := checker.Ensure(ctx)
	if err != nil {
		return err
	}
	return d.store.Write(ctx, func(tx *store.Tx) error {
		return settle.HostChecked(tx, d.opts.Office, node, host, record.Failure(host))
	})
}
