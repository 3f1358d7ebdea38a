// Package daemon wires the store, the dispatcher and every door together, and
// runs them until it is told to stop.
package daemon

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"agenticmail/dispatcher"
	"agenticmail/internal/admin"
	"agenticmail/internal/auth"
	"agenticmail/internal/config"
	"agenticmail/internal/flow/branch"
	"agenticmail/internal/flow/command"
	"agenticmail/internal/flow/purge"
	"agenticmail/internal/flow/team"
	"agenticmail/internal/home"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

// Options say which daemon to run.
type Options struct {
	Home  home.Dir
	Hosts Hosts
	// Ready is called once the daemon accepts mail.
	Ready func(*admin.Admin)
}

// daemon is what the services share.
type daemon struct {
	config     *config.Config
	store      *store.Store
	live       *config.Live
	office     *post.Office
	admin      *admin.Admin
	dispatcher *dispatcher.Dispatcher
	guard      *auth.Guard
	listeners  listeners
	// tls is nil without a certificate.
	tls *tls.Config

	// socketMux serves the operator, and toolsMux the turns.
	socketMux, toolsMux *http.ServeMux
	// console is nil if the HTTP listener is off.
	console http.Handler
	// services run until their context ends. An error from one stops the daemon.
	services []func(context.Context) error
}

// Lock takes a home for this process, so that no daemon runs there meanwhile.
func Lock(dir home.Dir) (unlock func(), err error) {
	if err := dir.Make(); err != nil {
		return nil, err
	}
	lock := flock.New(dir.LockFile())
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("a daemon is already running in %s: `agenticmail status` shows it, and `agenticmail stop` ends it", dir)
	}
	return func() { lock.Close() }, nil
}

// StoreOptions say where a home's store is.
func StoreOptions(dir home.Dir, cfg *config.Config) store.Options {
	return store.Options{Location: cmp.Or(cfg.Database, dir.Store()), Lease: time.Duration(cfg.Dispatcher.Lease)}
}

// Run serves until ctx ends or the operator says stop. The doors then close at
// once, while the socket, the tools and the console stay until the turns have drained.
func Run(ctx context.Context, opts Options) error {
	cfg, err := config.Load(opts.Home, opts.Hosts.Names())
	if err != nil {
		return err
	}
	unlock, err := Lock(opts.Home)
	if err != nil {
		return err
	}
	defer unlock()
	d := &daemon{config: cfg, socketMux: http.NewServeMux(), toolsMux: http.NewServeMux()}
	defer d.listeners.close()
	if err := d.listen(opts.Home); err != nil {
		return err
	}
	s, err := store.Open(ctx, StoreOptions(opts.Home, cfg))
	if err != nil {
		return err
	}
	defer s.Close()

	ctx, shutdown := context.WithCancel(ctx)
	defer shutdown()
	d.store, d.live = s, config.NewLive(cfg)
	d.office = post.New(d.live)
	d.office.Flows = post.Flows{Commands: command.Table(d.live, s.Shared()), Plans: team.Plans(), TeamReply: team.Reply, Ending: branch.EndEarly}
	d.guard = auth.NewGuard(s, d.office)
	d.admin = &admin.Admin{
		Store: s, Config: d.live, Office: d.office, Home: opts.Home, Hosts: opts.Hosts.Make(cfg),
		Listening: d.listeners.bound(), Started: time.Now(), Life: ctx, Shutdown: shutdown,
	}
	d.live.Offer(d.admin.Hosts)
	d.admin.Purger = &purge.Purger{Store: s, Config: d.live, Hosts: d.admin.Hosts}
	if err := d.makeFirstAccounts(ctx); err != nil {
		return err
	}
	if err := d.wire(ctx); err != nil {
		return err
	}

	group, open := errgroup.WithContext(ctx)
	draining, drained := context.WithCancel(context.WithoutCancel(ctx))
	for _, service := range d.services {
		group.Go(func() error { return service(open) })
	}
	group.Go(func() error {
		return d.httpServer(d.socketMux, maxLocalClients, nil).Serve(draining, d.listeners.socket)
	})
	group.Go(func() error { return d.httpServer(d.toolsMux, maxLocalClients, nil).Serve(draining, d.listeners.tools) })
	if d.console != nil {
		group.Go(func() error {
			return d.httpServer(d.console, maxConsoleClients, d.tls).Serve(draining, d.listeners.http)
		})
	}
	group.Go(func() error {
		defer drained()
		d.dispatcher.Run(open)
		return nil
	})
	opts.Ready(d.admin)
	return group.Wait()
}
