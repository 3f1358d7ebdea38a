package codex

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/clirun"
)

const (
	tokenEnv    = "AGENTICMAIL_TURN_TOKEN"
	profileName = "agenticmail_turn"
	// maxArgument is the longest single argument that Linux passes on.
	maxArgument = 128<<10 - 1
)

// overrides are the settings that a turn lays over the user's. They travel as
// arguments, because a profile would be a file in the user's CODEX_HOME that a
// killed daemon leaves behind. So no secret belongs here.
type overrides struct {
	Instructions string `toml:"developer_instructions,omitempty"`
	Model        string `toml:"model,omitempty"`
	Effort       string `toml:"model_reasoning_effort,omitempty"`
	ServiceTier  string `toml:"service_tier,omitempty"`

	Approval  string                       `toml:"approval_policy"`
	Profile   string                       `toml:"default_permissions"`
	Profiles  map[string]permissionProfile `toml:"permissions,omitempty"`
	WebSearch string                       `toml:"web_search,omitempty"`
	Projects  map[string]projectTrust      `toml:"projects,omitempty"`
	Servers   map[string]serverOverride    `toml:"mcp_servers,omitempty"`
	Features  map[string]bool              `toml:"features"`
	Notify    []string                     `toml:"notify"`
	// A login shell would replace the daemon's PATH with the profile's.
	LoginShell bool `toml:"allow_login_shell"`
	Shell      struct {
		Set map[string]string `toml:"set"`
	} `toml:"shell_environment_policy"`
}

type projectTrust struct {
	Level string `toml:"trust_level"`
}

type serverOverride struct {
	Enabled  bool    `toml:"enabled"`
	URL      string  `toml:"url,omitempty"`
	TokenEnv string  `toml:"bearer_token_env_var,omitempty"`
	Required bool    `toml:"required,omitempty"`
	Approval string  `toml:"default_tools_approval_mode,omitempty"`
	Timeout  float64 `toml:"tool_timeout_sec,omitempty"`
}

// newOverrides gives the settings of a turn with full access and no tools.
func newOverrides(turn hosts.Turn, env clirun.Env) *overrides {
	o := &overrides{
		Instructions: turn.Instructions, Model: turn.Model, Effort: turn.Effort, ServiceTier: turn.ServiceTier,
		Approval: "never", Profile: ":danger-full-access",
		// Plugins and apps bring MCP servers, memories mix the agent's work with
		// the user's, and unbounded retries hang a turn through an outage.
		Features: map[string]bool{"hooks": false, "plugins": false, "apps": false, "memories": false, "unbounded_connection_retries": false},
	}
	// The token is blanked, because a list of exclusions would replace the
	// user's own. SHLVL keeps bash from reading ~/.bashrc, which may reset PATH.
	o.Shell.Set = map[string]string{tokenEnv: "", hosts.AccountEnv: turn.Account, "PATH": env.Get("PATH"), "SHLVL": "1"}
	maps.Insert(o.Shell.Set, clirun.Env(turn.Env).All())
	return o
}

// launch is what every way to start Codex for a turn has in common.
type launch struct {
	opts   hosts.Options
	turn   hosts.Turn
	user   userConfig
	config *overrides
	// flags are config as arguments.
	flags  []string
	images []clirun.Image
	cover  cover
}

func (h *Host) prepare(ctx context.Context, turn hosts.Turn, stream *clirun.Stream) (launch, error) {
	turn, err := clirun.Check(turn)
	if err != nil {
		return launch{}, err
	}
	user, err := readUserConfig(h.opts.Env)
	if err != nil {
		return launch{}, err
	}
	config := newOverrides(turn, h.opts.Env)
	if err := config.chooseServers(turn, user); err != nil {
		return launch{}, err
	}
	if config.distrustProject(turn.Workspace, user.dir) {
		config.Instructions += stream.Notes(turn, "AGENTS.md", "AGENTS.override.md")
	}
	var cover cover
	if turn.Access != hosts.Full {
		proxyErr := h.needProxy(ctx, turn)
		if proxyErr != nil && len(turn.Domains) > 0 {
			stream.Emit(hosts.Warning, proxyErr.Error())
		}
		if cover, err = h.confine(ctx, config, turn, user, proxyErr == nil); err != nil {
			return launch{}, err
		}
	}
	flags, err := config.flags()
	return launch{h.opts, turn, user, config, flags, stream.Images(turn), cover}, err
}

func (l launch) program(args []string) hosts.Program {
	return l.cover.around(hosts.Program{
		Path: l.opts.Command, Args: args, Dir: l.turn.Workspace, Leash: l.turn.Leash,
		Env: clirun.TurnEnv(l.opts, l.turn).With(tokenEnv, l.turn.ToolsToken),
	})
}

// exec gives the program of a one-way turn.
func (l launch) exec() (hosts.Program, error) {
	turn := l.turn
	args := append([]string{"exec", "--json", "--skip-git-repo-check", "--cd", turn.Workspace}, l.flags...)
	if turn.Access != hosts.Full {
		// A rule that allows a command also runs it outside the sandbox.
		args = append(args, "--ignore-rules")
	}
	prompt := turn.Prompt
	switch {
	case turn.Session == "":
	case turn.Borrowed:
		// A fork leaves the person's session, and its permissions, as they were.
		// It also keeps that session's instructions and ignores ours.
		args = append(args, "fork", turn.Session)
		prompt = strings.TrimSpace(turn.Instructions + "\n\n" + prompt)
	default:
		args = append(args, "resume", turn.Session)
	}
	// Copies, because Codex splits a name at commas and a stranger chose it.
	for i, image := range l.images {
		path := filepath.Join(turn.Scratch, fmt.Sprintf("image-%d.%s", i+1, filepath.Base(image.MediaType)))
		if err := os.WriteFile(path, image.Data, 0o600); err != nil {
			return hosts.Program{}, err
		}
		args = append(args, "--image="+path)
	}
	program := l.program(append(args, "-"))
	program.Stdin = []byte(prompt)
	return program, nil
}

// chooseServers switches off each of the user's MCP servers that the turn does
// not list, and adds the daemon's.
func (o *overrides) chooseServers(turn hosts.Turn, user userConfig) error {
	o.Servers = map[string]serverOverride{}
	for name := range user.Servers {
		o.Servers[name] = serverOverride{Enabled: false}
	}
	for _, name := range turn.MCP {
		if _, ok := user.Servers[name]; !ok {
			return clirun.Reject("Add it with `codex mcp add`, or take it off the account's mcp list.", "Codex has no MCP server named %q", name)
		}
		o.Servers[name] = serverOverride{Enabled: true, Required: true, Approval: "approve"}
	}
	if turn.ToolsURL != "" {
		o.Servers[clirun.ToolsServer] = serverOverride{
			Enabled: true, Required: true, Approval: "approve",
			URL: turn.ToolsURL, TokenEnv: tokenEnv, Timeout: clirun.ToolTimeout.Seconds(),
		}
	}
	return nil
}

// distrustProject keeps Codex from obeying a project's own settings, which an
// agent may have written, and reports whether there are any. It is not done
// always because Codex then also skips AGENTS.md.
func (o *overrides) distrustProject(workspace, userDir string) bool {
	projects, found := map[string]projectTrust{}, false
	for dir := workspace; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		projects[dir] = projectTrust{Level: "untrusted"}
		for _, name := range []string{"config.toml", "agents"} {
			path := filepath.Join(dir, ".codex", name)
			if _, err := os.Lstat(path); err == nil && filepath.Dir(path) != userDir {
				found = true
			}
		}
	}
	if found {
		o.Projects = projects
	}
	return found
}

// flags turns each top-level key into one -c argument.
func (o *overrides) flags() ([]string, error) {
	var document strings.Builder
	if err := toml.NewEncoder(&document).SetTablesInline(true).Encode(o); err != nil {
		return nil, err
	}
	var flags []string
	for line := range strings.Lines(document.String()) {
		setting := strings.Replace(strings.TrimSuffix(line, "\n"), " = ", "=", 1)
		if len(setting) > maxArgument {
			return nil, clirun.Reject("Shorten the account's persona.", "the instructions take %d bytes, and Codex can be given %d", len(setting), maxArgument)
		}
		flags = append(flags, "-c", setting)
	}
	return flags, nil
}
