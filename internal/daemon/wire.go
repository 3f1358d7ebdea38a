package daemon

import (
	"context"
	"net/http/pprof"

	"agenticmail/dispatcher"
	"agenticmail/internal/api"
	"agenticmail/internal/smtpd"
)

// toolsPath is where turns, and sessions through the socket, find the tools.
const toolsPath = "/mcp"

// wire sets up the dispatcher and every door and window.
func (d *daemon) wire(ctx context.Context) (err error) {
	d.dispatcher, err = dispatcher.Join(ctx, dispatcher.Options{
		Office: d.office, Home: d.admin.Home, Hosts: d.admin.Hosts,
		ToolsURL: "http://" + d.listeners.tools.Addr().String() + toolsPath, Unattended: d.unattended,
	})
	if err != nil {
		return err
	}
	d.run(keepSmall)
	d.socketMux.Handle(api.Prefix+"/", api.Handler(d.admin))
	d.socketMux.HandleFunc("/debug/pprof/", pprof.Index)
	d.socketMux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	if l := d.listeners.smtp; l != nil {
		d.run(func(ctx context.Context) error { return smtpd.Serve(ctx, l, d.office, d.guard, d.tls) })
	}
	tools := d.wireTools()
	d.wireDelegation(tools)
	d.wireTeams(tools)
	d.wireBridges()
	d.wireIMAP()
	d.wireMailboxes()
	d.wireNotifications()
	return d.wireConsole(ctx)
}

// run adds a service.
func (d *daemon) run(service func(context.Context) error) { d.services = append(d.services, service) }
