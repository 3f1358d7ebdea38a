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
// line, and is named by its JSON's type if it has one.
func WriteEvents(w http.ResponseWriter, events ...string) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name := gjson.Get(event, "type").Str; name != "" {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", event)
	}
}

// JSONString quotes text for JSON.
func JSONString(text string) string { return string(gjson.AppendJSONString(nil, text)) }
