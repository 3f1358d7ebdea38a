package acp

import (
	"bytes"
	"encoding/json"

	"github.com/tailscale/hujson"

	"agenticmail/hosts/internal/clirun"
)

// readSettings reads one of the user's files of JSON with comments, if it exists.
func readSettings(path string, into any) error {
	data, err := clirun.ReadSettings(path)
	if err == nil {
		err = parseSettings(data, into)
	}
	if err != nil {
		return clirun.Reject("Correct "+path+".", "the settings in %s cannot be read: %v", path, err)
	}
	return nil
}

func parseSettings(data []byte, into any) (err error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil
	}
	if data, err = hujson.Standardize(data); err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func noServer(cli clirun.CLI, name string) error {
	return clirun.Reject("Add it to "+cli.Title+"'s own settings, or take it off the account's mcp list.", "%s has no MCP server named %q", cli.Title, name)
}

// merge lays JSON objects over one another, the last on top.
func merge(layers ...[]byte) ([]byte, error) {
	merged := map[string]json.RawMessage{}
	for _, layer := range layers {
		var members map[string]json.RawMessage
		if err := parseSettings(layer, &members); err != nil {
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
