package acp

import (
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/clirun"
)

var geminiCLI = clirun.CLI{Title: "Gemini CLI", Install: "npm install -g @google/gemini-cli", SignIn: "gemini", Tested: "0.72.0"}

// Gemini returns the host for Gemini CLI. It does not look for the CLI until it is used.
func Gemini(opts hosts.Options) *Host { return newHost("gemini", geminiCLI, gemini{}, opts) }

// gemini runs with the session's files as its home, at every access level. So a
// turn gets none of the user's hooks, extensions or sessions.
type gemini struct{}

const geminiDir = ".gemini"

var (
	geminiKeys = []string{"GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_ACCESS_TOKEN"}
	// geminiSignIn are the files that can hold a key or a login.
	geminiSignIn = []string{".env", "oauth_creds.json", "gemini-credentials.json"}
)

func geminiUserDir(env clirun.Env) string {
	return filepath.Join(cmp.Or(env.Get("GEMINI_CLI_HOME"), env.Get("HOME")), geminiDir)
}

func (gemini) secrets(env clirun.Env) hosts.Secrets {
	return hosts.Secrets{Paths: []string{geminiUserDir(env), filepath.Join(env.Get("HOME"), geminiDir)}, Variables: geminiKeys}
}

func (gemini) variables() []string {
	return []string{"GEMINI_", "GOOGLE_API_KEY", "GOOGLE_GEMINI_", "GOOGLE_GENAI_", "GOOGLE_CLOUD_", "GOOGLE_VERTEX_"}
}

func (gemini) projectFolders() []string { return nil }

// runsFrom is not empty because the CLI starts MCP servers only in a folder that
// it trusts, and there it obeys these files.
func (gemini) runsFrom(dir string, workspace bool) []string {
	files := []string{filepath.Join(dir, geminiDir, ".env")}
	if workspace {
		files = append(files, filepath.Join(dir, geminiDir, "settings.json"))
	}
	return slices.DeleteFunc(files, func(path string) bool { return !exists(path) })
}

// geminiCarried is the part of the user's settings that a turn keeps.
type geminiCarried struct {
	Model        json.RawMessage `json:"model,omitempty"`
	ModelConfigs json.RawMessage `json:"modelConfigs,omitempty"`
	Privacy      json.RawMessage `json:"privacy,omitempty"`
	Billing      json.RawMessage `json:"billing,omitempty"`
	Security     struct {
		Auth struct {
			SelectedType string `json:"selectedType"`
			UseExternal  bool   `json:"useExternal,omitempty"`
		} `json:"auth"`
	} `json:"security"`
	General struct {
		MaxAttempts int `json:"maxAttempts"`
	} `json:"general"`
	Tools struct {
		UseRipgrep *bool `json:"useRipgrep,omitempty"`
	} `json:"tools"`
	Servers map[string]json.RawMessage `json:"mcpServers"`
}

// geminiFixed holds in every turn. Old sessions would be deleted after 30 days,
// a plan would wait for a person, and the tokens of subagents are not reported.
const geminiFixed = `{
	"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "sessionRetention": {"enabled": false}, "plan": {"enabled": false}},
	"advanced": {"ignoreLocalEnv": true},
	"context": {"fileName": ["GEMINI.md", "AGENTS.md"]},
	"experimental": {"enableAgents": false},
	"hooksConfig": {"enabled": false},
	"tools": {"shell": {"enableInteractiveShell": false}}
}`

func readGeminiSettings(env clirun.Env) (s geminiCarried, err error) {
	err = clirun.ReadJSON(filepath.Join(geminiUserDir(env), "settings.json"), &s)
	return s, err
}

// geminiAuthInEnv is the method that the variables choose, where the settings choose none.
func geminiAuthInEnv(env clirun.Env) string {
	switch {
	case env.Get("GOOGLE_GENAI_USE_GCA") == "true":
		return "oauth-personal"
	case env.Get("GOOGLE_GENAI_USE_VERTEXAI") == "true":
		return "vertex-ai"
	case env.Get("GEMINI_API_KEY") == "" && env.Get("GOOGLE_GEMINI_BASE_URL") != "":
		return "gateway"
	}
	return "gemini-api-key"
}

func (gemini) signedIn(env clirun.Env) error {
	settings, err := readGeminiSettings(env)
	if err != nil {
		return err
	}
	method := cmp.Or(settings.Security.Auth.SelectedType, geminiAuthInEnv(env))
	saved := slices.ContainsFunc(geminiSignIn, func(name string) bool { return exists(filepath.Join(geminiUserDir(env), name)) })
	if !saved && (method == "oauth-personal" || method == "gemini-api-key" && env.Get("GEMINI_API_KEY") == "") {
		return &hosts.Failure{Kind: hosts.Unavailable, Message: "Gemini CLI is not signed in", Fix: geminiCLI.SignInFix() + " Or give the daemon GEMINI_API_KEY."}
	}
	return nil
}

func (g gemini) prepare(l *launch) error {
	// Signed out, it would wait for a code from a browser.
	if err := g.signedIn(append(slices.Clip(l.user), l.turn.Env...)); err != nil {
		return err
	}
	settings, err := g.settings(l)
	if err != nil {
		return err
	}
	home := l.session.files()
	err = errors.Join(l.put(home, geminiDir+"/settings.json", settings), l.put(home, geminiDir+"/GEMINI.md", []byte(l.turn.Instructions)))
	copied := append(slices.Clip(geminiSignIn), "google_accounts.json")
	if len(l.turn.MCP) > 0 {
		copied = append(copied, "mcp-oauth-tokens.json")
	}
	for _, name := range copied {
		err = errors.Join(err, l.copyIn(home, geminiDir+"/"+name, filepath.Join(geminiUserDir(l.user), name)))
	}

	l.signInWith(append(slices.Clip(geminiKeys), "GOOGLE_APPLICATION_CREDENTIALS")...)
	l.env = append(l.env, "GEMINI_CLI_HOME="+home, "GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true", "GEMINI_SANDBOX=false", "NO_BROWSER=true")
	if l.args = []string{"--acp"}; l.turn.Model != "" {
		l.args = append(l.args, "--model="+l.turn.Model)
	}
	l.turn.Instructions, l.turn.Model, l.turn.ToolsURL = "", "", ""
	l.slowToExit = true
	return err
}

func (gemini) settings(l *launch) ([]byte, error) {
	s, err := readGeminiSettings(l.user)
	if err != nil {
		return nil, err
	}
	// Without a method, the CLI starts a session but refuses to load one.
	s.Security.Auth.SelectedType = cmp.Or(s.Security.Auth.SelectedType, geminiAuthInEnv(append(slices.Clip(l.user), l.turn.Env...)))
	// The default of ten takes minutes, and the dispatcher retries too.
	s.General.MaxAttempts = cmp.Or(s.General.MaxAttempts, 3)
	users := s.Servers
	s.Servers = map[string]json.RawMessage{}
	for _, name := range l.turn.MCP {
		if s.Servers[name] = users[name]; users[name] == nil {
			return nil, noServer(geminiCLI, name)
		}
	}
	// Here and not by the protocol, which has no way to lengthen the timeout.
	if l.turn.ToolsURL != "" {
		s.Servers[clirun.ToolsServer], err = json.Marshal(struct {
			URL     string            `json:"httpUrl"`
			Headers map[string]string `json:"headers"`
			Timeout int64             `json:"timeout"`
		}{l.turn.ToolsURL, map[string]string{"Authorization": "Bearer " + l.turn.ToolsToken}, clirun.ToolTimeout.Milliseconds()})
	}
	carried, marshalErr := json.Marshal(s)
	if err := errors.Join(err, marshalErr); err != nil {
		return nil, err
	}
	return merge(carried, []byte(geminiFixed))
}
