package clirun

import (
	"cmp"
	"net/url"
	"strings"

	"agenticmail/hosts"
	"agenticmail/internal/sys/environ"
)

// Env is the environment of a CLI.
type Env = environ.List

// TurnEnv is the environment that every host's turn starts from.
func TurnEnv(opts hosts.Options, turn hosts.Turn) Env {
	env := Env(opts.Env).Without(turn.HiddenEnv...).With(hosts.AccountEnv, turn.Account).With("PWD", turn.Workspace)
	proxy := cmp.Or(env.Get("http_proxy"), env.Get("HTTP_PROXY"), env.Get("https_proxy"), env.Get("HTTPS_PROXY"), env.Get("all_proxy"), env.Get("ALL_PROXY"))
	// A proxy could not reach the daemon's tools, and must not see their token.
	if tools, err := url.Parse(turn.ToolsURL); err == nil && tools.Host != "" && proxy != "" {
		direct := strings.TrimPrefix(cmp.Or(env.Get("no_proxy"), env.Get("NO_PROXY"))+","+tools.Hostname(), ",")
		env = env.With("no_proxy", direct).With("NO_PROXY", direct)
	}
	return env
}
