// Package sandbox decides what an account may reach, and gives it a cache in
// which builds work. It fills in a host's turn, or runs a plain command under
// the same rules. The hosts enforce them.
package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"agenticmail/hosts"
	"agenticmail/internal/config"
	"agenticmail/internal/home"
	"agenticmail/internal/sys/environ"
	"agenticmail/internal/sys/fspath"
	"agenticmail/internal/sys/gitfile"
	"agenticmail/personas"
)

// Machine is the node on which sandboxes run.
type Machine struct {
	home   home.Dir
	config *config.Config
	hosts  map[string]hosts.Host
	env    environ.List
}

// On returns this machine under the given config. It is cheap, so make one for each use.
func On(dir home.Dir, cfg *config.Config, known map[string]hosts.Host) Machine {
	return Machine{dir, cfg, known, cfg.PublicEnv()}
}

// Spec says whose sandbox is wanted, and where.
type Spec struct {
	Account, Host string
	Persona       personas.Persona
	// Temporary marks a job or a team's member. Those share a cache with others
	// of the same access in the same repository, or else the same workspace.
	Temporary bool
	Workspace string
	// Repository is set if Workspace is a git worktree. It lists the folders
	// that git needs to read, the common git directory first. They and the
	// worktree's .git cannot be changed.
	Repository []string
	Grant      Grant
}

// Grant is access beyond the account's own, for one turn or command.
type Grant struct {
	Network  bool     `json:"network,omitempty"`
	Domains  []string `json:"domains,omitempty"`
	Writable []string `json:"writable,omitempty"`
}

// Check refuses a persona that asks to open what never can be, or to close a network that its host cannot.
func (m Machine) Check(p personas.Persona) error {
	if jailed, ok := m.hosts[p.Host].(hosts.Jailed); ok && p.Access != hosts.Full && (!p.Network || len(p.Domains) > 0) {
		return fmt.Errorf("%s. So an agent on %s must have --network, with no --domain", jailed.WhyNetwork(), p.Host)
	}
	_, err := m.layout(m.hostSecrets().Paths).open(nil, p.Readable, p.Writable)
	return err
}

// checkGrant refuses a grant that is malformed, or would open a hidden path.
func (m Machine) checkGrant(g Grant) error {
	p := personas.Persona{Domains: g.Domains, Writable: g.Writable}
	return cmp.Or(p.Validate(), m.Check(p))
}

// Fill sets a turn's account, workspace and all that it may reach, and makes
// the cache ready. The error is a *hosts.Failure if the account's settings are at fault.
func (m Machine) Fill(ctx context.Context, spec Spec, turn *hosts.Turn) error {
	p := spec.Persona
	turn.Account, turn.Workspace, turn.Env = spec.Account, spec.Workspace, p.Env
	turn.HiddenEnv = m.config.SecretEnv()
	if turn.Access = cmp.Or(p.Access, hosts.WorkspaceWrite); turn.Access == hosts.Full {
		turn.Network = true
		return nil
	}
	// The daemon made a team's worktree, and no member can change its .git.
	if repository, ok := gitfile.Repository(spec.Workspace); ok && spec.Repository == nil && fspath.Within(m.home.Team(""), spec.Workspace) {
		spec.Repository = []string{repository}
	}
	cache, err := m.openCache(spec)
	if err != nil {
		return err
	}
	defer cache.Close()
	secrets := m.hostSecrets()
	files, err := m.layout(secrets.Paths).files(spec)
	if err != nil {
		return &hosts.Failure{Kind: hosts.Rejected, Message: err.Error(), Fix: "Change it with `agenticmail account set " + spec.Account + "`."}
	}
	cacheDir := fspath.Real(cache.Name())
	turn.Hidden, turn.Readable, turn.Writable = files.hidden, files.readable, slices.Concat(files.writable, []string{cacheDir})
	turn.CredentialEnv = m.credentialsInEnv(p, secrets.Variables)

	tools := m.askTools(ctx, spec)
	net := networkOf(p, spec.Grant, tools)
	turn.Network, turn.Domains = net.open, net.domains
	turn.Env = slices.Concat(toolEnv(cacheDir, tools, net, p.Env), m.seed(cache, spec, tools, files.hidden), p.Env)
	return nil
}
