package daemon

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"net/http"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/door/api"
	"agenticmail/internal/door/bridge"
	"agenticmail/internal/door/terminal"
	"agenticmail/internal/door/tools"
	"agenticmail/internal/door/web"
	"agenticmail/internal/ops/metrics"
	"agenticmail/internal/ops/notify"
	"agenticmail/internal/setup/install"
	"agenticmail/internal/store"
	"agenticmail/mailhook"
)

// SessionCall carries an interactive session's tool calls. It is served on the
// socket alone, and so is not among the API's routes.
var SessionCall = api.Route[tools.SessionCall, tools.Result]{Endpoint: api.Endpoint{Method: http.MethodPost, Path: "/tools"}}

func (d *daemon) wireTools() {
	server := tools.New(d.admin, d.dispatcher)
	d.toolsMux.Handle(toolsPath, server.TurnHandler())
	d.socketMux.Handle(SessionCall.Pattern(), server.SessionHandler())
	d.socketMux.Handle(terminal.Route.Pattern(), terminal.Handler(d.admin.Life, d.dispatcher))
}

// toolsPath is where turns, and sessions through the socket, find the tools.
const toolsPath = "/mcp"

// wireBridges serves the hosts' interactive sessions.
func (d *daemon) wireBridges() {
	bridges := bridge.Hooks{}
	d.socketMux.Handle("POST "+mailhook.Path, bridges)
	for name, host := range d.admin.Hosts {
		if interactive, ok := host.(hosts.Interactive); ok {
			bridges[name] = bridge.New(d.store, d.live, d.office, interactive)
			d.addService(bridges[name].Watch)
		}
		if installer, ok := host.(hosts.Installer); ok {
			d.addService(func(ctx context.Context) error {
				install.Follow(ctx, d.store, d.admin.Home, installer)
				return nil
			})
		}
	}
}

func (d *daemon) unattended(tx *store.Tx, host string) (store.Session, bool) {
	if interactive, ok := d.admin.Hosts[host].(hosts.Interactive); ok {
		return bridge.New(d.store, d.live, d.office, interactive).Unattended(tx)
	}
	return store.Session{}, false
}

func (d *daemon) wireConsole(ctx context.Context) error {
	if d.listeners.http == nil {
		return nil
	}
	var certificate *x509.Certificate
	if d.tls != nil {
		certificate = d.tls.Certificates[0].Leaf
	}
	measured, err := metrics.Handler(ctx, d.store, d.config.Node, d.config.Dispatcher.Hosts)
	d.console = web.Handler(d.admin, measured, certificate)
	return err
}

// TestNotifications sends each target a notification. It can run the config's
// commands, so it is served on the socket alone.
var TestNotifications = api.Route[admin.None, []notify.Trial]{Endpoint: api.Endpoint{Method: http.MethodPost, Path: "/notifications/test"}}

func (d *daemon) wireNotifications() {
	notifier := notify.New(d.store, d.live, d.office)
	d.addService(notifier.Run)
	d.socketMux.HandleFunc(TestNotifications.Pattern(), func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(notifier.Test(r.Context())) // the client has gone
	})
}
