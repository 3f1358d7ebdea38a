package codex

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/clirun"
)

type permissionProfile struct {
	Extends    string            `toml:"extends"`
	Filesystem map[string]string `toml:"filesystem"`
	Network    networkPolicy     `toml:"network"`
}

type networkPolicy struct {
	Enabled      bool              `toml:"enabled"`
	LocalBinding bool              `toml:"allow_local_binding,omitempty"`
	Domains      map[string]string `toml:"domains,omitempty"`
}

var modeNames = map[clirun.Mode]string{clirun.Hide: "deny", clirun.Read: "read", clirun.Write: "write"}

// forgetProxy is what bash runs first in a turn with no domains. Codex kills a
// command that asks its proxy for an unlisted host, even for an update check.
// With no proxy to ask, only that connection fails.
const forgetProxy = `for name in $(compgen -e); do
	case $name in *_proxy | *_PROXY) unset "$name" ;; esac
done
unset name
`

// Secrets implements [hosts.SecretKeeper].
func (h *Host) Secrets() hosts.Secrets {
	user, _ := readUserConfig(h.opts.Env) // the folder is known even if its config is broken
	return hosts.Secrets{Paths: []string{user.dir, defaultDir(h.opts.Env)}, Variables: user.keyEnv()}
}

// confine applies an access level below full. proxy says whether Codex's proxy
// can be relied on. The shell gets a folder in Scratch in place of the
// machine's temporary folders, which other agents and programs share.
func (h *Host) confine(ctx context.Context, o *overrides, turn hosts.Turn, user userConfig, proxy bool) (cover, error) {
	temp := filepath.Join(turn.Scratch, "tmp")
	if err := os.MkdirAll(temp, 0o700); err != nil {
		return nil, err
	}
	turn.Writable = append(slices.Clip(turn.Writable), temp)
	defaults := map[string]string{"TMPDIR": temp}
	for _, name := range slices.Concat(turn.CredentialEnv, user.keyEnv()) {
		defaults[name] = ""
	}

	profile := permissionProfile{Extends: ":read-only", Filesystem: map[string]string{":slash_tmp": "read", ":tmpdir": "read"}}
	if turn.Access == hosts.WorkspaceWrite {
		profile.Extends = ":workspace"
	}
	switch {
	case turn.Network:
		profile.Network.Enabled = true
	case proxy:
		profile.Network, o.Features[proxyFeature] = allowOnly(turn.Domains), true
		if len(turn.Domains) == 0 {
			startup := filepath.Join(temp, ".bash_env")
			if err := os.WriteFile(startup, []byte(forgetProxy), 0o600); err != nil {
				return nil, err
			}
			defaults["BASH_ENV"], turn.Readable = startup, append(slices.Clip(turn.Readable), startup)
		}
	}
	if !turn.Network {
		o.WebSearch = "disabled"
	}
	turn = clirun.Protect(turn, h.opts, user.dir, filepath.Join(user.dir, loginFile))
	rules := clirun.RulesOf(turn)
	for _, rule := range rules.HideByEntry() {
		profile.Filesystem[rule.Path] = modeNames[rule.Mode]
	}
	o.Profile, o.Profiles = profileName, map[string]permissionProfile{profileName: profile}
	// A snapshot is taken by a shell outside the sandbox, with these variables.
	o.Features["shell_snapshot"] = false
	for name, value := range defaults {
		if _, set := o.Shell.Set[name]; !set {
			o.Shell.Set[name] = value
		}
	}
	return h.coverFor(ctx, turn, rules, user.dir), nil
}

// allowOnly is the policy for a turn behind Codex's proxy, where each command on
// Linux has a loopback of its own. Local binding lets a listed name have a
// private address, as a company's registry does, so the machine's own loopback
// is denied by name. On macOS it would open that loopback to direct connections.
func allowOnly(domains []string) networkPolicy {
	policy := networkPolicy{Enabled: true, LocalBinding: runtime.GOOS == "linux", Domains: map[string]string{}}
	for _, domain := range domains {
		policy.Domains[domain] = "allow"
	}
	for _, own := range []string{"localhost", "127.0.0.1", "::1"} {
		policy.Domains[own] = "deny"
	}
	return policy
}

// RunCommand implements [hosts.CommandRunner].
func (h *Host) RunCommand(ctx context.Context, turn hosts.Turn, script string, output io.Writer) (hosts.Exit, error) {
	return h.runCommand(ctx, turn, h.needProxy(ctx, turn) == nil, script, output)
}

func (h *Host) runCommand(ctx context.Context, turn hosts.Turn, proxy bool, script string, output io.Writer) (hosts.Exit, error) {
	turn, err := clirun.Check(turn)
	if err != nil {
		return hosts.Exit{}, err
	}
	if _, err := h.opts.LookPath(h.opts.Command); err != nil {
		return hosts.Exit{}, fmt.Errorf("%w: %w. %s", hosts.ErrNoSandbox, err, cli.InstallFix())
	}
	user, err := readUserConfig(h.opts.Env)
	if err != nil {
		return hosts.Exit{}, err
	}
	config := newOverrides(turn, h.opts.Env)
	config.distrustProject(turn.Workspace, user.dir)
	cover, err := h.confine(ctx, config, turn, user, proxy)
	if err != nil {
		return hosts.Exit{}, err
	}
	flags, err := config.flags()
	if err != nil {
		return hosts.Exit{}, err
	}
	return clirun.RunScript(ctx, cover.around(hosts.Program{
		Path: h.opts.Command, Args: slices.Concat([]string{"sandbox", "--permission-profile", profileName, "--cd", turn.Workspace}, flags, []string{"--"}),
		Dir: turn.Workspace, Env: clirun.TurnEnv(h.opts, turn), Leash: turn.Leash,
	}), script, output)
}
