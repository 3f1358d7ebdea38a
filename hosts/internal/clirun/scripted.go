package clirun

import (
	"context"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"

	"agenticmail/hosts"
)

// Version asks a CLI for its version, which is empty if it prints none.
func Version(ctx context.Context, opts hosts.Options) (string, error) {
	out, err := Ask(ctx, opts, opts.Command, "--version")
	return versionPattern.FindString(out), err
}

// WriteEvents answers for a scripted model with server-sent events. Each is one
// line of JSON, and is named by its type.
func WriteEvents(w http.ResponseWriter, events ...string) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", gjson.Get(event, "type").Str, event)
	}
}

// JSONString quotes text for JSON.
func JSONString(text string) string { return string(gjson.AppendJSONString(nil, text)) }
