package codex

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/clirun"
)

// scriptedConfig names a provider that needs no key, and turns off all that would call out.
const scriptedConfig = `model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features = { plugins = false, apps = false }
model_providers.scripted = { name = "scripted", base_url = %q, wire_api = "responses", request_max_retries = 0, stream_max_retries = 0 }
`

// Program implements [hosts.Checkable].
func (h *Host) Program() (string, error) { return h.opts.LookPath(h.opts.Command) }

// Version implements [hosts.Checkable].
func (h *Host) Version(ctx context.Context) (string, error) { return clirun.Version(ctx, h.opts) }

// Scripted implements [hosts.Checkable].
func (h *Host) Scripted(o hosts.ScriptedOptions) (hosts.Scripted, error) {
	err := os.WriteFile(filepath.Join(o.Dir, "config.toml"), fmt.Appendf(nil, scriptedConfig, o.ModelURL+"/v1"), 0o600)
	return hosts.Scripted{Host: New(hosts.Options{Command: h.opts.Command, Env: clirun.Env(o.Env).With("CODEX_HOME", o.Dir)}), Answer: answer}, err
}

// answer gives a step in the Responses API.
func answer(w http.ResponseWriter, _ *http.Request, step hosts.Step) {
	item := `{"type":"message","role":"assistant","content":[{"type":"output_text","text":` + clirun.JSONString(step.Text) + `}]}`
	if step.Command != "" {
		arguments := `{"yield_time_ms":30000,"cmd":` + clirun.JSONString(step.Command) + `}`
		item = `{"type":"function_call","name":"exec_command","call_id":"call_` + rand.Text() + `","arguments":` + clirun.JSONString(arguments) + `}`
	}
	clirun.WriteEvents(w,
		`{"type":"response.output_item.done","item":`+item+`}`,
		`{"type":"response.completed","response":{"id":"resp_`+rand.Text()+`"}}`)
}
