package clirun

import (
	"bytes"
	"encoding/json"

	"github.com/tailscale/hujson"
)

// ReadJSON reads one of the user's settings files of JSON with comments, if it exists.
func ReadJSON(path string, into any) error {
	data, err := ReadSettings(path)
	if err == nil {
		err = ParseJSON(data, into)
	}
	if err != nil {
		return Reject("Correct "+path+".", "the settings in %s cannot be read: %v", path, err)
	}
	return nil
}

// ParseJSON decodes JSON with comments. Blank data leaves into as it is.
func ParseJSON(data []byte, into any) (err error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil
	}
	if data, err = hujson.Standardize(data); err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
