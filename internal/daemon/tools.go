package daemon

import (
	"net/http"

	"agenticmail/internal/door/api"
	"agenticmail/internal/door/terminal"
	"agenticmail/internal/door/tools"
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
