package daemon

import (
	"context"
	"net/http/pprof"

	"agenticmail/dispatcher"
	"agenticmail/internal/door/api"
	"agenticmail/internal/door/imapd"
	"agenticmail/internal/door/mailbox"
	"agenticmail/internal/door/smtpd"
	"agenticmail/internal/flow/team"
	"agenticmail/internal/flow/trigger"
)

// wire sets up the dispatcher and every door and window.
func (d *daemon) wire(ctx context.Context) (err error) {
	d.dispatcher, err = dispatcher.Join(ctx, dispatcher.Options{
		Store: d.store, Config: d.live, Office: d.office, Home: d.admin.Home, Hosts: d.admin.Hosts,
		ToolsURL: "http://" + d.listeners.tools.Addr().String() + toolsPath, Unattended: d.unattended,
	})
	if err != nil {
		return err
	}
	d.addService(d.dispatcher.RunSchedules)
	d.addService(func(ctx context.Context) error { return trigger.Run(ctx, d.store, d.office) })
	d.addService((&team.Reconciler{Store: d.store, Config: d.live, Office: d.office, Home: d.admin.Home, Hosts: d.admin.Hosts}).Run)
	d.addService(d.forgetJobs)
	d.addService(d.pruneCaches)
	d.addService(tuneCollector)
	d.addService(d.freeSpace)
	d.addService(d.store.KeepIndex)
	d.addService(d.admin.Purger.Run)

	spoolDir := d.admin.Home.Private()
	if l := d.listeners.smtp; l != nil {
		d.addService(func(ctx context.Context) error {
			return smtpd.Serve(ctx, l, d.store, d.office, d.guard, d.tls, spoolDir)
		})
	}
	if l := d.listeners.imap; l != nil {
		d.addService(func(ctx context.Context) error { return imapd.Serve(ctx, l, d.store, d.guard, d.tls, spoolDir) })
	}
	d.addService(func(ctx context.Context) error {
		mailbox.Run(ctx, d.store, d.live, d.office)
		return nil
	})

	d.socketMux.Handle(api.Prefix+"/", api.Handler(d.admin))
	d.socketMux.HandleFunc("/debug/pprof/", pprof.Index)
	d.socketMux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	d.wireTools()
	d.wireBridges()
	d.wireNotifications()
	return d.wireConsole(ctx)
}

func (d *daemon) addService(service func(context.Context) error) {
	d.services = append(d.services, service)
}
