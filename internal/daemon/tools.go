package daemon

import (
	"net/http"

	"agenticmail/internal/admin"
	"agenticmail/internal/api"
	"agenticmail/internal/config"
	"agenticmail/internal/post"
	"agenticmail/internal/tools"
)

// SessionCall carries an interactive session's tool calls. It is served on the
// socket alone, and so is not among the API's routes.
var SessionCall = api.Route[tools.SessionCall, tools.Result]{Endpoint: api.Endpoint{Method: http.MethodPost, Path: "/tools"}}

func (d *daemon) wireTools() *tools.Server {
	server := tools.New(d.admin, d.dispatcher)
	d.toolsMux.Handle(toolsPath, server.TurnHandler())
	d.socketMux.Handle(SessionCall.Method+" "+api.Prefix+SessionCall.Path, server.SessionHandler())
	return server
}

// SessionTools gives the tools as a daemon that never runs would wire them.
// They can be listed, but only the real daemon can call them.
func SessionTools() *tools.Server {
	d := &daemon{config: &config.Config{}, socketMux: http.NewServeMux(), toolsMux: http.NewServeMux()}
	d.office = post.New(nil, d.config)
	d.admin = &admin.Admin{Office: d.office}
	server := d.wireTools()
	d.wireDelegation(server)
	return server
}
