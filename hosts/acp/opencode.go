package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/bubblewrap"
	"agenticmail/hosts/internal/clirun"
	"agenticmail/internal/sys/fspath"
)

var openCodeCLI = clirun.CLI{Title: "OpenCode", Install: "npm install -g opencode-ai", SignIn: "opencode auth login", Tested: "1.19.5"}

// Steerable is a Host whose turns can take further messages.
type Steerable struct{ *Host }

// OpenCode returns the host for OpenCode. It does not look for the CLI until it is used.
func OpenCode(opts hosts.Options) Steerable {
	return Steerable{newHost("opencode", openCodeCLI, openCode{}, opts)}
}

// RunLive implements [hosts.Steerer].
func (s Steerable) RunLive(ctx context.Context, turn hosts.Turn, followUps <-chan hosts.FollowUp, emit func(hosts.Event)) {
	s.run(ctx, turn, followUps, emit)
}

// CheckLive implements [hosts.Steerer]. Every version that turns run on is two-way.
func (Steerable) CheckLive(context.Context) error { return nil }

// openCode keeps each session in a database of its own, and lays our settings over the user's.
type openCode struct{}

var openCodeKeys = []string{"OPENCODE_API_KEY", "OPENCODE_AUTH_CONTENT", "OPENCODE_CONFIG_CONTENT", "OPENCODE_CONSOLE_TOKEN"}

func (openCode) secrets(env clirun.Env) hosts.Secrets {
	dirs := xdgFolders(env, "opencode")
	paths := append(openCodeConfigDirs(env), dirs.data, dirs.state, dirs.cache)
	if file := env.Get("OPENCODE_CONFIG"); file != "" {
		paths = append(paths, file)
	}
	return hosts.Secrets{Paths: paths, Variables: openCodeKeys}
}

func (openCode) variables() []string { return []string{"OPENCODE_"} }

func (openCode) projectFolders() []string { return nil }

// runsFrom lists plugins. The CLI has a second loader for them, which obeys
// neither OPENCODE_PURE nor OPENCODE_DISABLE_PROJECT_CONFIG.
func (openCode) runsFrom(dir string, _ bool) (paths []string) {
	for _, name := range []string{".opencode/plugin", ".opencode/plugins", "opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"} {
		path := filepath.Join(dir, name)
		info, err := os.Stat(path)
		var settings struct{ Plugin, Plugins json.RawMessage }
		if err == nil && (!info.Mode().IsRegular() || info.Size() > maxSettings || clirun.ReadJSON(path, &settings) != nil || settings.Plugin != nil || settings.Plugins != nil) {
			paths = append(paths, path)
		}
	}
	return paths
}

// openCodeUser is what we need to know of the user's settings.
type openCodeUser struct {
	Model    string
	MCP      map[string]json.RawMessage
	Provider map[string]json.RawMessage
}

// openCodeConfigDirs are the folders from which the CLI takes the user's settings.
func openCodeConfigDirs(env clirun.Env) []string {
	dirs := []string{xdgFolders(env, "opencode").config, filepath.Join(env.Get("HOME"), ".opencode"), env.Get("OPENCODE_CONFIG_DIR")}
	return slices.DeleteFunc(dirs, func(dir string) bool { return dir == "" })
}

func readOpenCodeSettings(env clirun.Env) (s openCodeUser, err error) {
	for i, dir := range openCodeConfigDirs(env) {
		for _, name := range []string{"config.json", "opencode.json", "opencode.jsonc"} {
			err = cmp.Or(err, clirun.ReadJSON(filepath.Join(dir, name), &s))
		}
		if file := env.Get("OPENCODE_CONFIG"); i == 0 && file != "" {
			err = cmp.Or(err, clirun.ReadJSON(file, &s))
		}
	}
	if fault := clirun.ParseJSON([]byte(env.Get("OPENCODE_CONFIG_CONTENT")), &s); fault != nil {
		return s, clirun.Reject("Correct it in the daemon's environment.", "OPENCODE_CONFIG_CONTENT cannot be read: %v", fault)
	}
	return s, err
}

func (openCode) signedIn(env clirun.Env) error {
	settings, err := readOpenCodeSettings(env)
	var logins map[string]json.RawMessage
	if err = cmp.Or(err, clirun.ReadJSON(filepath.Join(xdgFolders(env, "opencode").data, loginFile), &logins)); err != nil {
		return err
	}
	if len(logins)+len(settings.Provider) == 0 && settings.Model+env.Get("OPENCODE_API_KEY")+env.Get("OPENCODE_AUTH_CONTENT") == "" {
		return &hosts.Failure{Kind: hosts.Unavailable, Message: "OpenCode is not signed in", Fix: openCodeCLI.SignInFix()}
	}
	return nil
}

// openCodeFixed holds in every turn. Formatters and language servers would run the
// repository's programs unasked, a question would wait for a person, a title
// costs a request, and the tokens of subagents are not counted in the session's.
const openCodeFixed = `{
	"autoupdate": false, "share": "disabled", "snapshot": false, "formatter": false, "lsp": false,
	"default_agent": "build",
	"agent": {"title": {"disable": true}},
	"permission": {"question": "deny", "task": "deny", "plan_enter": "deny", "external_directory": "allow"}
}`

// openCodeTurn is what differs from turn to turn.
type openCodeTurn struct {
	Instructions []string                `json:"instructions"`
	MCP          map[string]openCodeFlag `json:"mcp"`
	Experimental struct {
		MCPTimeout int64 `json:"mcp_timeout"`
	} `json:"experimental"`
}

type openCodeFlag struct {
	Enabled bool `json:"enabled"`
}

func (openCode) prepare(l *launch) error {
	user, err := readOpenCodeSettings(l.user)
	if err != nil {
		return err
	}
	ours := openCodeTurn{Instructions: []string{filepath.Join(l.session.files(), "instructions.md")}, MCP: map[string]openCodeFlag{}}
	ours.Experimental.MCPTimeout = clirun.ToolTimeout.Milliseconds()
	for name := range user.MCP {
		ours.MCP[name] = openCodeFlag{slices.Contains(l.turn.MCP, name)}
	}
	for _, name := range l.turn.MCP {
		if user.MCP[name] == nil {
			return noServer(openCodeCLI, name)
		}
	}
	own, err := json.Marshal(ours)
	if err != nil {
		return err
	}
	config, err := merge([]byte(l.user.Get("OPENCODE_CONFIG_CONTENT")), []byte(openCodeFixed), own)
	if err != nil {
		return err
	}
	// With the workspace's settings turned off, the CLI does not read its notes either.
	notes := cmp.Or(l.stream.Notes(l.turn, "AGENTS.md"), l.stream.Notes(l.turn, "CLAUDE.md"))
	if err := l.put(l.session.files(), "instructions.md", []byte(l.turn.Instructions+notes)); err != nil {
		return err
	}
	if l.monitor, err = newMonitor(l.turn.Workspace); err != nil {
		return err
	}
	l.args = []string{"acp", "--hostname=127.0.0.1", "--port=" + l.monitor.port, "--mdns=false"}
	l.env = append(l.env, "OPENCODE_SERVER_USERNAME="+monitorUser, "OPENCODE_SERVER_PASSWORD="+l.monitor.password)
	l.env = append(l.env, "OPENCODE_CONFIG_CONTENT="+string(config), "OPENCODE_DB="+filepath.Join(l.session.files(), "opencode.db"),
		"OPENCODE_DISABLE_PROJECT_CONFIG=1", "OPENCODE_PURE=1", "OPENCODE_DISABLE_CLAUDE_CODE=1", "OPENCODE_DISABLE_AUTOUPDATE=1")
	// A session would keep the model that it last had.
	l.turn.Instructions, l.turn.Model = "", cmp.Or(l.turn.Model, user.Model)
	if !l.jailed() {
		return nil
	}
	l.signInWith(slices.Concat(openCodeKeys, user.keys(l.turn.Model))...)
	return mountOpenCodeFolders(l)
}

var envReference = regexp.MustCompile(`\{env:(\w+)\}`)

// keys names the variables by which the provider of a model, or any that the user has set up, signs in.
func (u openCodeUser) keys(model string) []string {
	provider, _, _ := strings.Cut(model, "/")
	names := []string{envName(provider) + "_API_KEY"}
	if provider == "google" {
		names = append(names, "GEMINI_API_KEY")
	}
	for _, settings := range u.Provider {
		for _, match := range envReference.FindAllSubmatch(settings, -1) {
			names = append(names, string(match[1]))
		}
	}
	return names
}

// mountOpenCodeFolders shows the CLI the user's settings, read-only, and replaces its other folders with the session's own.
func mountOpenCodeFolders(l *launch) error {
	dirs := xdgFolders(l.user, "opencode")
	err := os.MkdirAll(dirs.config, 0o700)
	for _, dir := range slices.DeleteFunc(openCodeConfigDirs(l.user), func(dir string) bool { return !exists(dir) }) {
		// The CLI writes this file at its first start, and stops if it cannot.
		if ignore := filepath.Join(dir, ".gitignore"); !exists(ignore) {
			_ = os.WriteFile(ignore, []byte("node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore"), 0o600) // then the CLI says so
		}
		l.binds = append(l.binds, bubblewrap.Bind{From: fspath.Real(dir), At: fspath.Real(dir)})
	}
	if file := l.user.Get("OPENCODE_CONFIG"); exists(file) {
		l.binds = append(l.binds, bubblewrap.Bind{From: fspath.Real(file), At: fspath.Real(file)})
	}
	_, stateErr := l.replace(dirs.state)
	_, cacheErr := l.replace(dirs.cache)
	data, dataErr := l.replace(dirs.data)
	if err := errors.Join(err, stateErr, cacheErr, dataErr); err != nil {
		return err
	}
	original := filepath.Join(dirs.data, loginFile)
	// An earlier turn has left its copy if the daemon was killed.
	keepRenewedLogins(data, original)
	err = l.copyIn(data, loginFile, original)
	l.atEnd = append(l.atEnd, func() { keepRenewedLogins(data, original) })
	if len(l.turn.MCP) > 0 {
		err = errors.Join(err, l.copyIn(data, "mcp-auth.json", filepath.Join(dirs.data, "mcp-auth.json")))
	}
	return err
}
