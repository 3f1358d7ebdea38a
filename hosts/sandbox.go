package hosts

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
)

// SecretKeeper is a Host whose CLI keeps what no agent should read, on any host.
type SecretKeeper interface {
	Secrets() Secrets
}

// Secrets are where a CLI keeps its sessions and its sign-in.
type Secrets struct {
	// Paths need not exist.
	Paths     []string
	Variables []string
}

// CommandRunner is a Host that can run a command in its sandbox, with no model.
type CommandRunner interface {
	// RunCommand runs script with /bin/sh, under supervision, with the files,
	// variables and network that the shell of a turn below Full would have.
	// Both of its streams go to output. The error wraps ErrNoSandbox if the
	// sandbox did not start; the script has then not run.
	RunCommand(ctx context.Context, turn Turn, script string, output io.Writer) (Exit, error)
}

// ErrNoSandbox says that a command was not run, because it would have been unconfined.
var ErrNoSandbox = errors.New("the sandbox does not start")

// NetworkChecker is a Host whose sandbox may be unable to limit the network.
type NetworkChecker interface {
	// CheckNetwork returns nil if a turn can be held to its Domains. Otherwise
	// a turn without Network gets none at all, and the error says what to do.
	CheckNetwork(ctx context.Context) error
}

// Jailed is a Host whose CLI has no sandbox of its own, and below Full runs
// wholly inside ours. The CLI must reach its model, so such a turn needs Network.
// Where Host.Sandbox fails, the host runs only turns at Full.
type Jailed interface {
	// WhyNetwork says so to the operator, as the first part of a sentence.
	WhyNetwork() string
}

// DomainListed reports whether one of a turn's Domains admits a host name.
func DomainListed(domains []string, name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(domains, func(domain string) bool {
		suffix, pattern := strings.CutPrefix(domain, "*")
		return name == domain || pattern && strings.HasSuffix(name, suffix)
	})
}
