// Package hosts is what the dispatcher knows of a coding CLI: how to ask for a
// turn, the neutral events that come back, the kinds of failure, and the
// supervision that keeps a turn's processes from outliving it.
package hosts

import (
	"context"
	"time"
)

// Host is one coding CLI.
type Host interface {
	// Name is the word that stands for this host in the config, in an
	// account's metadata.host and as its bridge's name.
	Name() string

	// Run runs one turn and returns once its whole process tree has gone.
	// It calls emit from one goroutine at a time, and exactly once with a
	// Finished event, as soon as the outcome is known. When ctx ends, Run
	// stops the processes and the outcome is an Interrupted failure.
	Run(ctx context.Context, turn Turn, emit func(Event))

	// Probe says whether a turn could start, without spending tokens.
	Probe(ctx context.Context) Readiness

	// Sandbox returns nil if a turn below Full can run commands on this
	// machine, and otherwise an error that says what to do.
	Sandbox(ctx context.Context) error

	// Variables gives the beginnings of the names of the environment variables
	// by which the CLI finds its settings and its sign-in.
	Variables() []string
}

// Options are what the operator's config says about one host.
type Options struct {
	// Command is the CLI's name or path. Empty means its usual name.
	Command string
	// Env is the environment that the CLI starts from, already free of the
	// daemon's secrets. A host reads its own settings here, not from the process.
	Env []string
	// Sessions is a folder, which need not exist, for a host that keeps its sessions itself. No sandbox shows it.
	Sessions string
	// Custom is set for a host that the config defines.
	Custom *Custom
}

// Custom describes a CLI for which there are no built-in settings.
type Custom struct {
	Name string
	Args []string
	// Folders hold its settings, sign-in and sessions. If there are none, they are guessed from its names.
	Folders []string
	// Variables name the credentials in the environment by which it signs in.
	Variables []string
}

// Optional is a Host that a node runs only if its CLI is there, or the config
// names it. It has no installer and no bridge.
type Optional interface {
	// Present reports whether the CLI is on this machine. It starts no process.
	Present() bool
}

// LookPath finds a program in the PATH of Env, as Start does.
func (o Options) LookPath(name string) (string, error) { return lookPath(name, o.Env) }

// Readiness is the result of Probe.
type Readiness struct {
	Found    bool   `json:"found"`
	SignedIn bool   `json:"signedIn"`
	Version  string `json:"version,omitempty"`
	// Missing names the program that could not be run, unless Found.
	Missing string `json:"missing,omitempty"`
	// Outdated is true when Version is older than the host was tested with.
	Outdated bool `json:"outdated,omitempty"`
	// Fix tells the operator what to run when the CLI is missing, outdated or signed out.
	Fix string `json:"fix,omitempty"`
}

// Access is how much of the machine a turn may change.
type Access string

// The access levels, from least to most.
const (
	ReadOnly       Access = "read-only"
	WorkspaceWrite Access = "workspace-write"
	Full           Access = "full"
)

// AccountEnv is the variable that names the account inside a turn.
const AccountEnv = "AGENTICMAIL_ACCOUNT"

// Turn is one run of a CLI for one account.
type Turn struct {
	Account   string
	Workspace string
	// Scratch is an existing folder for files that the agent must not read.
	// The caller removes it afterwards, and gives a session the same path each time.
	Scratch string

	// Instructions go into the host's instruction channel, on every turn.
	Instructions string
	Prompt       string
	// Images are files that the model should see beside the prompt.
	Images []string

	// Session is the host session to resume. Empty starts a new one.
	Session string
	// Borrowed marks Session as a person's own, which may still be open: the
	// host forks it, or fails with SessionBusy, and never writes into it unlocked.
	Borrowed bool
	// Spent is what Session has used so far, for a CLI that reports running totals.
	Spent Usage
	// MaxCostUSD, if set, has a CLI that knows its cost fail with OverCost
	// rather than take a further step once the turn has cost that much.
	MaxCostUSD float64

	// Model, Effort and ServiceTier are the host's own defaults when empty.
	Model       string
	Effort      string
	ServiceTier string

	Access Access
	// Network opens the whole network to a turn below Full. Without it, the
	// shell reaches only Domains, which are host names or *.example.com.
	Network bool
	Domains []string
	// MCP names those of the user's own MCP servers that the turn may use.
	MCP []string
	// Hidden lists the files and folders that a turn below Full cannot read.
	// Readable ones it can read and not change, and Writable folders it can
	// change. Where these and the workspace lie in one another, the innermost
	// decides; for the same path, the strictest.
	Hidden, Readable, Writable []string
	// Env holds NAME=value entries for the turn's shell, and not for the CLI.
	Env []string
	// HiddenEnv names the variables of Options.Env that the turn does not get.
	// CredentialEnv names those that the CLI gets, but not a shell below Full.
	HiddenEnv, CredentialEnv []string

	// ToolsURL and ToolsToken reach the daemon's tools over HTTP.
	// With no URL the turn has none.
	ToolsURL   string
	ToolsToken string

	Leash Leash
}

// Leash ties a turn's processes to its lease. The zero value ties them only
// to the daemon's life.
type Leash struct {
	// Lock names a file that is locked for as long as any of the processes
	// live. A turn waits for it, so it cannot overlap one that a killed
	// daemon left dying.
	Lock string
	// Until delivers ever later deadlines. The processes are killed when the
	// latest one passes, even if the daemon is frozen.
	Until <-chan time.Time
	// Latest, if set, gives a process its first deadline. A turn may start
	// several, one after another, and an earlier one will have emptied Until.
	Latest interface{ Deadline() time.Time }
}
