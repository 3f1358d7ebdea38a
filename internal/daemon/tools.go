package daemon

import (
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"agenticmail/internal/tools"
	"agenticmail/internal/version"
)

func (d *daemon) wireTools() *tools.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "agenticmail", Version: version.String()}, nil)
	d.toolsMux.Handle(toolsPath, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	return &tools.Server{}
}
