package hosts

import (
	"context"
	"net/http"
)

// Checkable is a Host whose CLI can be run against a scripted model, with no
// sign-in. Each new version of such a CLI is checked before it gets a turn below Full.
type Checkable interface {
	// Program gives the path of the CLI, whose file changes with an update. It is
	// called before every turn, so it starts no process. An error means that there
	// is nothing to check: the CLI is missing, or the host cannot script this one.
	Program() (string, error)

	// Version asks the CLI for its version.
	Version(ctx context.Context) (string, error)

	// Scripted sets the same CLI up to use the scripted model.
	Scripted(ScriptedOptions) (Scripted, error)
}

// ScriptedOptions say where a CLI runs during a check.
type ScriptedOptions struct {
	// Dir is an empty folder for the CLI's settings and sessions. The CLI must
	// keep them there even if HOME is the user's own.
	Dir string
	// Env replaces Options.Env. It has PATH and HOME, and none of Host.Variables.
	Env []string
	// ModelURL is the scripted model's address on loopback, with no path.
	ModelURL string
}

// Scripted is a host that is set up for a check.
type Scripted struct {
	// Host is a new one, and Checkable too. Its CLI has a dummy key, and neither
	// updates itself nor sends analytics.
	Host Host
	// Answer writes a step as the response to any request that the CLI makes of
	// ModelURL, in the API that the CLI speaks. The request's body has been read.
	Answer func(http.ResponseWriter, *http.Request, Step)
	// OpenNetwork is set if the host's turns always have the network, which is then not checked.
	OpenNetwork bool
}

// Step is what the scripted model does next. Exactly one field is set.
type Step struct {
	// Command is to be run by the CLI's shell tool.
	Command string
	// Text is the turn's final message.
	Text string
}
