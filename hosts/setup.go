package hosts

import (
	"context"
	"time"
)

// Installer is a host whose interactive sessions can be given our tools, hooks
// and agents. Its methods read the CLI's files and write none.
type Installer interface {
	// Name is as for Host.
	Name() string
	// PlanInstall returns no changes once they have been applied.
	PlanInstall(Setup) (Plan, error)
	// PlanUninstall takes out what is ours, and what Setup.Made lists.
	PlanUninstall(Setup) (Plan, error)
	// PlanAgents makes our files in an install's Plan.AgentsDir match agents.
	PlanAgents(dir string, agents []Subagent) (Plan, error)
	// Installed reports what the CLI would load now. It may run the CLI.
	Installed(context.Context, Setup) (Installation, error)
	// Load has the CLI itself load the install, and gives it no prompt.
	Load(context.Context, Setup) (Faults, error)
}

// Faults say why a CLI did not load a part of an install. Each is empty if it did.
type Faults struct{ Tools, Hooks, Agents string }

// HookTruster is an Installer whose CLI skips hooks until they are approved.
type HookTruster interface {
	// PlanTrust approves our installed hooks and no others. It runs the CLI.
	PlanTrust(context.Context, Setup) (Plan, error)
}

// Interactive is a host whose own sessions report to the mail hook.
type Interactive interface {
	// Name is as for Host.
	Name() string
	// IsCLI reports whether a process of this name can hold one of its sessions.
	IsCLI(process string) bool
	// Holds reports whether such a process, which still runs, may have a session
	// open. transcript is the path that the session's events gave, if any.
	Holds(session, transcript string) bool
	// Typed reports whether a prompt came from the user, and not from the CLI itself.
	Typed(prompt string) bool
}

// Subagent is an agent that a session can call. A persona is one.
type Subagent interface {
	AgentName() string
	AgentTOML(marker string) []byte
	AgentMarkdown(marker string) []byte
}

// SessionToolTimeout is how long an interactive session waits for one of our
// tools. A tool that waits must return sooner.
const SessionToolTimeout = time.Hour

// Setup is what to install, and where. Its paths are absolute.
type Setup struct {
	// Home is the daemon's folder.
	Home string
	// Program is the agenticmail binary.
	Program string
	// Hook is the mail hook's binary. If it is empty, Program serves.
	Hook string
	// Project is the folder whose sessions are meant. Empty means all of the user's.
	Project string
	Agents  []Subagent

	// Force replaces the entries of the original AgenticMail, which are
	// otherwise an error.
	Force bool
	// NoWakeIdle leaves out the hook by which mail wakes an idle session.
	NoWakeIdle bool
	// Made is Plan.Made of the last plan that was applied.
	Made []string
}

// Plan is a set of changes that has yet to be applied.
type Plan struct {
	Changes []Change
	// Notes tell the user what was left alone, and what they have yet to do.
	Notes     []string
	AgentsDir string
	// Made lists the files, and the parts of files, that are there only
	// because of us but cannot carry a mark. A file is listed by its path.
	Made []string
}

// Change is a file's content before and after. Nil means no file.
type Change struct {
	Path          string
	Before, After []byte
}

// InstallState sums up an Installation.
type InstallState string

// The states of an installation.
const (
	Installed       InstallState = "installed"
	PartlyInstalled InstallState = "partial"
	NotInstalled    InstallState = "not_installed"
)

// Installation is what a CLI has of ours. Scripts read it as JSON, by the
// names that the original AgenticMail gave its fields.
type Installation struct {
	State             InstallState `json:"state"`
	MCPInstalled      bool         `json:"mcpInstalled"`
	MultiAgentEnabled bool         `json:"multiAgentEnabled"`
	HooksInstalled    bool         `json:"hooksInstalled"`
	// HooksActive means that the CLI will run the hooks, as far as is known.
	HooksActive bool `json:"hooksActive"`
	// Subagents are the names of our agent files, without the extension.
	Subagents  []string `json:"subagents"`
	ConfigPath string   `json:"codexConfigPath"`
	HooksPath  string   `json:"codexHooksPath"`
	AgentsDir  string   `json:"agentsDir"`
	// Notes say what is wrong, each with its cure.
	Notes []string `json:"notes"`
}
