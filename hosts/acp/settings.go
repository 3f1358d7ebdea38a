package acp

import (
	"bytes"
	"encoding/json"

	"agenticmail/hosts/internal/clirun"
)

func noServer(cli clirun.CLI, name string) error {
	return clirun.Reject("Add it to "+cli.Title+"'s own settings, or take it off the account's mcp list.", "%s has no MCP server named %q", cli.Title, name)
}

// merge lays JSON objects over one another, the last on top.
func merge(layers ...[]byte) ([]byte, error) {
	merged := map[string]json.RawMessage{}
	for _, layer := range layers {
		var members map[string]json.RawMessage
		if err := clirun.ParseJSON(layer, &members); err != nil {
			return nil, err
		}
		for name, value := range members {
			if both, err := merge(merged[name], value); err == nil && bytes.HasPrefix(value, []byte("{")) {
				value = both
			}
			merged[name] = value
		}
	}
	return json.Marshal(merged)
}
