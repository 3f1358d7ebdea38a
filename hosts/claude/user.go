package claude

import (
	"cmp"
	"encoding/json"
	"path/filepath"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/clirun"
	"agenticmail/internal/sys/fspath"
)

// carried is the part of the user's settings that a turn keeps: how to sign
// in, which model to use and how long sessions are kept. A turn loads no
// settings file, because their permissions and hooks cannot be overridden.
type carried struct {
	Env map[string]json.RawMessage `json:"env,omitempty"`

	APIKeyHelper        json.RawMessage `json:"apiKeyHelper,omitempty"`
	AWSAuthRefresh      json.RawMessage `json:"awsAuthRefresh,omitempty"`
	AWSCredentialExport json.RawMessage `json:"awsCredentialExport,omitempty"`
	GCPAuthRefresh      json.RawMessage `json:"gcpAuthRefresh,omitempty"`
	ProxyAuthHelper     json.RawMessage `json:"proxyAuthHelper,omitempty"`
	OTelHeadersHelper   json.RawMessage `json:"otelHeadersHelper,omitempty"`
	ForceLoginMethod    json.RawMessage `json:"forceLoginMethod,omitempty"`
	ForceLoginOrg       json.RawMessage `json:"forceLoginOrgUUID,omitempty"`

	Model          json.RawMessage `json:"model,omitempty"`
	ModelOverrides json.RawMessage `json:"modelOverrides,omitempty"`
	EffortLevel    json.RawMessage `json:"effortLevel,omitempty"`
	AlwaysThinking json.RawMessage `json:"alwaysThinkingEnabled,omitempty"`

	CleanupPeriodDays json.RawMessage `json:"cleanupPeriodDays,omitempty"`
}

func userDir(env clirun.Env) string {
	return fspath.Real(cmp.Or(env.Get("CLAUDE_CONFIG_DIR"), filepath.Join(env.Get("HOME"), ".claude")))
}

// userServers returns the definitions of the MCP servers that the turn lists.
// The workspace's .mcp.json is not a source, since an agent can write it.
func userServers(env clirun.Env, turn hosts.Turn) (map[string]json.RawMessage, error) {
	chosen := map[string]json.RawMessage{}
	if len(turn.MCP) == 0 {
		return chosen, nil
	}
	var state struct {
		serverList
		Projects map[string]serverList `json:"projects"`
	}
	if err := clirun.ReadJSON(filepath.Join(cmp.Or(env.Get("CLAUDE_CONFIG_DIR"), env.Get("HOME")), ".claude.json"), &state); err != nil {
		return nil, err
	}
	for _, name := range turn.MCP {
		server, ok := state.Projects[turn.Workspace].Servers[name]
		if !ok {
			server, ok = state.Servers[name]
		}
		if !ok {
			return nil, clirun.Reject("Add it with `claude mcp add --scope user`, or take it off the account's mcp list.", "Claude Code has no MCP server named %q", name)
		}
		chosen[name] = server
	}
	return chosen, nil
}

type serverList struct {
	Servers map[string]json.RawMessage `json:"mcpServers"`
}
