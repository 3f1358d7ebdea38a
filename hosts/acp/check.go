package acp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/clirun"
)

// scriptable is an agent that we can point at a scripted model.
type scriptable interface {
	// scripted gives the host for opts, once it has added what keeps the CLI in dir and off any real service.
	scripted(opts hosts.Options, dir, modelURL string) (hosts.Host, error)
	answer(http.ResponseWriter, *http.Request, hosts.Step)
}

var errNotScriptable = errors.New("a CLI without built-in settings cannot be given a scripted model")

// Program implements [hosts.Checkable].
func (h *Host) Program() (string, error) {
	if _, ok := h.agent.(scriptable); !ok {
		return "", errNotScriptable
	}
	return h.opts.LookPath(h.opts.Command)
}

// Version implements [hosts.Checkable].
func (h *Host) Version(ctx context.Context) (string, error) {
	program, _ := h.opts.LookPath(h.opts.Command) // clirun.Version says what is wrong
	if version := h.packagedVersion(program); version != "" {
		return version, nil
	}
	return clirun.Version(ctx, h.opts)
}

// Scripted implements [hosts.Checkable].
func (h *Host) Scripted(o hosts.ScriptedOptions) (hosts.Scripted, error) {
	agent, ok := h.agent.(scriptable)
	if !ok {
		return hosts.Scripted{}, errNotScriptable
	}
	host, err := agent.scripted(hosts.Options{Command: h.opts.Command, Env: o.Env, Sessions: filepath.Join(o.Dir, "sessions")}, o.Dir, o.ModelURL)
	return hosts.Scripted{Host: host, Answer: agent.answer, OpenNetwork: true}, err
}

func (gemini) scripted(opts hosts.Options, dir, modelURL string) (hosts.Host, error) {
	// With no model named, the CLI would first ask one which to use.
	const settings = `{"model": {"name": "gemini-2.5-pro"}, "general": {"maxAttempts": 1}, "privacy": {"usageStatisticsEnabled": false}, "tools": {"useRipgrep": false}}`
	opts.Env = clirun.Env(opts.Env).With("GEMINI_CLI_HOME", dir).With("GEMINI_API_KEY", "scripted").With("GOOGLE_GEMINI_BASE_URL", modelURL)
	dir = geminiUserDir(opts.Env)
	return Gemini(opts), errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, "settings.json"), []byte(settings), 0o600))
}

// answer gives a step in Google's API.
func (gemini) answer(w http.ResponseWriter, r *http.Request, step hosts.Step) {
	if strings.HasSuffix(r.URL.Path, ":countTokens") {
		fmt.Fprint(w, `{"totalTokens":1}`)
		return
	}
	part := `{"text":` + clirun.JSONString(step.Text) + `}`
	if step.Command != "" {
		part = `{"functionCall":{"name":"run_shell_command","args":{"command":` + clirun.JSONString(step.Command) + `}}}`
	}
	clirun.WriteEvents(w, `{"candidates":[{"content":{"role":"model","parts":[`+part+`]},"finishReason":"STOP"}]}`)
}

//nolint:unparam // the interface has the error
func (openCode) scripted(opts hosts.Options, dir, modelURL string) (hosts.Host, error) {
	env := clirun.Env(opts.Env).With("OPENCODE_DISABLE_MODELS_FETCH", "1").With("OPENCODE_CONFIG_CONTENT", `{
		"model": "scripted/scripted", "enabled_providers": ["scripted"],
		"provider": {"scripted": {"npm": "@ai-sdk/openai-compatible", "models": {"scripted": {}}, "options": {"baseURL": `+clirun.JSONString(modelURL+"/v1")+`}}}
	}`)
	for _, kind := range []string{"CONFIG", "DATA", "STATE", "CACHE"} {
		env = env.With("XDG_"+kind+"_HOME", filepath.Join(dir, strings.ToLower(kind)))
	}
	opts.Env = env
	return OpenCode(opts), nil
}

// answer gives a step in the Chat Completions API.
func (openCode) answer(w http.ResponseWriter, _ *http.Request, step hosts.Step) {
	choice := `"finish_reason":"stop","delta":{"content":` + clirun.JSONString(step.Text) + `}`
	if step.Command != "" {
		arguments := clirun.JSONString(`{"description":"Checks the sandbox","command":` + clirun.JSONString(step.Command) + `}`)
		choice = `"finish_reason":"tool_calls","delta":{"tool_calls":[{"index":0,"id":"call_` + rand.Text() + `","function":{"name":"bash","arguments":` + arguments + `}}]}`
	}
	clirun.WriteEvents(w, `{"choices":[{"index":0,`+choice+`}]}`, "[DONE]")
}
