package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/setup"
)

// Load implements [hosts.Installer].
func (h *Host) Load(ctx context.Context, s hosts.Setup) (hosts.Faults, error) {
	p := h.planner(s)
	faults := hosts.Faults{Tools: "Codex has no MCP server named " + setup.ServerName + ".", Hooks: h.hookObstacle(ctx, p)}
	err := h.askAppServer(ctx, cmp.Or(p.Project, h.userDir()), func(server *appServer) error {
		var servers struct {
			Data []struct {
				Tools      map[string]json.RawMessage
				ToolsError string
			}
		}
		err := server.call("mcpServerStatus/list", map[string]string{"serverName": setup.ServerName, "detail": "toolsAndAuthOnly"}, &servers)
		for _, ours := range servers.Data {
			if faults.Tools = ours.ToolsError; len(ours.Tools) == 0 {
				faults.Tools = cmp.Or(ours.ToolsError, "Codex gets no tools from the server. See that it is enabled in "+p.Layout.Config+".")
			}
		}
		for _, warning := range server.warnings {
			if strings.Contains(warning, setup.ServerName+"-") {
				faults.Agents = strings.TrimSpace(faults.Agents + " " + warning)
			}
		}
		return err
	})
	return faults, err
}
