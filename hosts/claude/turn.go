package claude

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/clirun"
)

// turnSettings is the only settings file that a turn loads.
type turnSettings struct {
	carried
	Permissions     permissions `json:"permissions"`
	Sandbox         *sandbox    `json:"sandbox,omitempty"`
	DisableAllHooks bool        `json:"disableAllHooks"`
	FastMode        bool        `json:"fastMode,omitempty"`
}

// reservedEnv comes neither from the daemon's environment nor from the user's
// settings: each belongs to a session that started the daemon, breaks resuming
// or tools, or is the turn's own to set.
var reservedEnv = []string{
	"CLAUDECODE", "CLAUDE_EFFORT", "CLAUDE_CODE_EFFORT_LEVEL",
	"CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SESSION_ATTENDED",
	"CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN",
	"CLAUDE_CODE_SKIP_PROMPT_HISTORY", "CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE",
	"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "CLAUDE_CODE_DISABLE_AUTO_MEMORY", tempEnv, shellFileEnv,
}

// printFlags make a turn of the interactive program.
var printFlags = []string{
	"--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json", "--permission-prompts=none",
	"--include-partial-messages", // only they tell a step's output tokens
}

func (h *Host) program(turn hosts.Turn, temp string, shell bool, stream *clirun.Stream) (hosts.Program, error) {
	shellFile := filepath.Join(turn.Scratch, "shell.sh")
	env := clirun.TurnEnv(h.opts, turn).Without(reservedEnv...).
		With("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1"). // they would end the turn more than once
		With("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1").With(tempEnv, temp).With(shellFileEnv, shellFile)
	// The default of ten takes three minutes, and the dispatcher retries too.
	env = env.With("CLAUDE_CODE_MAX_RETRIES", cmp.Or(env.Get("CLAUDE_CODE_MAX_RETRIES"), "2"))

	if turn.Access != hosts.Full {
		turn = h.confined(turn, temp)
		// The shell takes its functions from there, such as the one for rg.
		turn.Readable = append(turn.Readable, filepath.Join(userDir(env), "shell-snapshots"))
	}
	grant := grantFor(turn, shell)
	settings := turnSettings{Permissions: grant.permissions, Sandbox: grant.sandbox, DisableAllHooks: true}
	if err := clirun.ReadJSON(filepath.Join(userDir(env), "settings.json"), &settings.carried); err != nil {
		return hosts.Program{}, err
	}
	for _, name := range reservedEnv {
		delete(settings.Env, name)
	}
	delete(settings.Env, hosts.AccountEnv)
	switch turn.ServiceTier {
	case "", "default":
	case "fast", "priority":
		settings.FastMode = true
	default:
		stream.Emit(hosts.Warning, fmt.Sprintf("Claude Code has no %q tier, and uses its usual one", turn.ServiceTier))
	}
	servers, err := turnServers(env, turn)
	if err != nil {
		return hosts.Program{}, err
	}
	notes := stream.Notes(turn, "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
	if notes == "" {
		notes = stream.Notes(turn, "AGENTS.md")
	}

	// Files, because they hold secrets and anybody can read arguments.
	settingsFile := filepath.Join(turn.Scratch, "settings.json")
	serversFile := filepath.Join(turn.Scratch, "mcp.json")
	instructionsFile := filepath.Join(turn.Scratch, "instructions.md")
	err = errors.Join(
		writeScratch(settingsFile, settings),
		writeScratch(serversFile, servers),
		writeShellFile(shellFile, turn, temp, env),
		os.WriteFile(instructionsFile, []byte(turn.Instructions+notes), 0o600))

	args := append([]string{
		"--setting-sources=", "--settings", settingsFile,
		"--strict-mcp-config", "--mcp-config", serversFile,
		"--system-prompt-snapshot=off", "--append-system-prompt-file", instructionsFile,
	}, grant.flags...)
	return hosts.Program{
		Path: h.opts.Command, Args: append(args, sessionFlags(turn)...),
		Env: env, Dir: turn.Workspace, Leash: turn.Leash,
	}, err
}

// sessionFlags leave the id of a new session to the CLI, so it is never one in use.
func sessionFlags(turn hosts.Turn) []string {
	var flags []string
	if turn.Session != "" {
		flags = append(flags, "--resume", turn.Session)
		if turn.Borrowed {
			flags = append(flags, "--fork-session") // Claude Code does not lock sessions
		}
	}
	if turn.Model != "" {
		flags = append(flags, "--model="+turn.Model)
	}
	if turn.Effort != "" {
		flags = append(flags, "--effort="+turn.Effort)
	}
	return flags
}

func turnServers(env clirun.Env, turn hosts.Turn) (serverList, error) {
	servers, err := userServers(env, turn)
	if err != nil || turn.ToolsURL == "" {
		return serverList{servers}, err
	}
	servers[clirun.ToolsServer], err = json.Marshal(struct {
		Type       string            `json:"type"`
		URL        string            `json:"url"`
		Headers    map[string]string `json:"headers"`
		AlwaysLoad bool              `json:"alwaysLoad"`
		Timeout    int64             `json:"timeout"`
	}{"http", turn.ToolsURL, map[string]string{"Authorization": "Bearer " + turn.ToolsToken}, true, clirun.ToolTimeout.Milliseconds()})
	return serverList{servers}, err
}

func writeScratch(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

// composedSince is the first version that honours client_composed. Older ones
// ignore it in silence.
const composedSince = "2.1.248"

// userLine is a prompt or a follow-up.
type userLine struct {
	Type    string `json:"type"`
	ID      string `json:"uuid,omitempty"`
	Message struct {
		Role    string `json:"role"`
		Content []part `json:"content"`
	} `json:"message"`
	// Composed keeps it text: without it, "@/a/file" attaches that file and "/clear" runs as a command.
	Composed bool `json:"client_composed"`
}

type part struct {
	Type   string      `json:"type"`
	Text   string      `json:"text,omitempty"`
	Source imageSource `json:"source,omitzero"`
}

type imageSource struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

func newUserLine(id, text string, images []clirun.Image) userLine {
	var parts []part
	for _, image := range images {
		parts = append(parts, part{Type: "image", Source: imageSource{"base64", image.MediaType, image.Data}})
	}
	line := userLine{Type: "user", ID: id, Composed: true}
	parts = append(parts, part{Type: "text", Text: text})
	line.Message.Role, line.Message.Content = "user", parts
	return line
}
