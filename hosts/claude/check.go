package claude

import (
	"context"
	"crypto/rand"
	"net/http"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/clirun"
)

// Program implements [hosts.Checkable].
func (h *Host) Program() (string, error) { return h.opts.LookPath(h.opts.Command) }

// Version implements [hosts.Checkable].
func (h *Host) Version(ctx context.Context) (string, error) { return clirun.Version(ctx, h.opts) }

// Scripted implements [hosts.Checkable].
func (h *Host) Scripted(o hosts.ScriptedOptions) (hosts.Scripted, error) {
	env := clirun.Env(o.Env).With("CLAUDE_CONFIG_DIR", o.Dir).With("ANTHROPIC_BASE_URL", o.ModelURL).With("ANTHROPIC_API_KEY", "scripted").
		With("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1").With("DISABLE_AUTOUPDATER", "1").With("CLAUDE_CODE_MAX_RETRIES", "0")
	return hosts.Scripted{Host: New(hosts.Options{Command: h.opts.Command, Env: env}), Answer: answer}, nil
}

// answer gives a step in the Messages API.
func answer(w http.ResponseWriter, r *http.Request, step hosts.Step) {
	if r.URL.Path != "/v1/messages" {
		http.NotFound(w, r)
		return
	}
	block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":`+clirun.JSONString(step.Text)+`}`, "end_turn"
	if step.Command != "" {
		input := `{"command":` + clirun.JSONString(step.Command) + `}`
		block = `{"type":"tool_use","name":"Bash","id":"toolu_` + rand.Text() + `","input":{}}`
		delta, stop = `{"type":"input_json_delta","partial_json":`+clirun.JSONString(input)+`}`, "tool_use"
	}
	clirun.WriteEvents(w,
		`{"type":"message_start","message":{"type":"message","id":"msg_`+rand.Text()+`","role":"assistant","model":"scripted","content":[],"usage":{"input_tokens":1,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":`+block+`}`,
		`{"type":"content_block_delta","index":0,"delta":`+delta+`}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"`+stop+`"},"usage":{"output_tokens":1}}`,
		`{"type":"message_stop"}`)
}
