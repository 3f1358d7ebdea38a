// Package bubblewrap runs a command in a Linux sandbox with a turn's files,
// variables and domains, for a host whose CLI cannot.
package bubblewrap

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/clirun"
)

const (
	// proxyAddress is on the sandbox's own loopback, at a port that tests do not pick.
	proxyAddress = "127.0.0.1:3128"

	// withFilter starts the sandbox with the seccomp program in the file $1.
	withFilter = `filter=$1; shift; exec "$@" 3<"$filter"`

	// withProxy has socat, which is $1, pass connections to the proxy's socket
	// in the current folder, and starts the sandbox once it listens. The
	// supervisor ends socat.
	withProxy = `socat=$1; shift
"$socat" TCP-LISTEN:3128,bind=127.0.0.1,fork,reuseaddr UNIX-CONNECT:` + socketName + ` >/dev/null &
"$socat" -u /dev/null TCP:` + proxyAddress + `,retry=1000,interval=0.01 && exec "$@"`
)

// Try returns nil if bwrap can start a sandbox here, with any further flags.
func Try(ctx context.Context, opts hosts.Options, flags ...string) error {
	args := slices.Concat(flags, []string{"--unshare-user", "--unshare-pid", "--ro-bind", "/", "/", "--proc", "/proc", "/bin/sh", "-c", ":"})
	if _, err := clirun.Ask(ctx, opts, "bwrap", args...); err != nil {
		return fmt.Errorf("bwrap does not start (%w); %s", err, clirun.NamespacesFix)
	}
	return nil
}

// Run runs script as [hosts.CommandRunner] says. The turn has been checked, and
// temp is one of its writable folders.
func Run(ctx context.Context, opts hosts.Options, turn hosts.Turn, temp, script string, output io.Writer) (hosts.Exit, error) {
	bwrap, command, err := filtered(opts, turn)
	if err != nil {
		return hosts.Exit{}, err
	}
	env := clirun.Env{"TMPDIR=" + temp}
	dir := turn.Scratch
	switch {
	case turn.Network:
	case len(turn.Domains) == 0:
		command = append(command, "--unshare-net")
	default:
		socat, err := opts.LookPath("socat")
		if err != nil {
			return hosts.Exit{}, fmt.Errorf("%w: %w; install the package socat", hosts.ErrNoSandbox, err)
		}
		proxy, err := startProxy(turn.Domains, opts.Env)
		if err != nil {
			return hosts.Exit{}, err
		}
		defer proxy.close()
		// An outer sandbox holds the network, because the filter would stop socat.
		command = slices.Concat([]string{
			bwrap, "--die-with-parent", "--unshare-user", "--unshare-net", "--dev-bind", "/", "/",
			"/bin/sh", "-c", withProxy, "sh", socat,
		}, command)
		dir, env = proxy.dir, append(env, proxyEnv()...)
	}
	command = append(command, confine(turn, env, nil)...)
	return clirun.RunScript(ctx, hosts.Program{
		Path: command[0], Args: command[1:], Dir: dir, Leash: turn.Leash,
		Env: clirun.TurnEnv(opts, turn).Without(turn.CredentialEnv...),
	}, script, output)
}

// Bind shows a file or folder in the place of another.
type Bind struct {
	From, At string
	Writable bool
}

// Jail gives a program that runs prog with the files and variables of a checked
// turn, and the whole network. binds come last, in order, whatever the turn hides.
func Jail(opts hosts.Options, turn hosts.Turn, binds []Bind, prog hosts.Program) (hosts.Program, error) {
	_, command, err := filtered(opts, turn)
	if err != nil {
		return prog, err
	}
	prog.Path, prog.Args = command[0], slices.Concat(command[1:], confine(turn, nil, binds), []string{prog.Path}, prog.Args)
	prog.Dir = turn.Scratch
	return prog, nil
}

// filtered finds bwrap, and gives the start of a command that runs it with the seccomp program.
func filtered(opts hosts.Options, turn hosts.Turn) (bwrap string, command []string, err error) {
	if bwrap, err = opts.LookPath("bwrap"); err != nil {
		return "", nil, fmt.Errorf("%w: %w; install the package bubblewrap", hosts.ErrNoSandbox, err)
	}
	filter := filepath.Join(turn.Scratch, "seccomp")
	return bwrap, []string{"/bin/sh", "-c", withFilter, "sh", filter, bwrap, "--seccomp", "3"}, writeFilter(filter)
}

// confine gives bwrap's arguments up to the command, but for those about the network.
func confine(turn hosts.Turn, env clirun.Env, binds []Bind) []string {
	args := []string{"--die-with-parent", "--new-session", "--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"}
	args = append(args, mounts(clirun.RulesOf(turn))...)
	for _, bind := range binds {
		flag := "--ro-bind"
		if bind.Writable {
			flag = "--bind"
		}
		args = append(args, flag, bind.From, bind.At)
	}
	// As arguments, so that they do not steer the programs that build the sandbox.
	for name, value := range append(env, turn.Env...).All() {
		args = append(args, "--setenv", name, value)
	}
	return append(args, "--chdir", turn.Workspace, "--")
}

// mounts gives bwrap's arguments for the rules. A hidden folder becomes
// read-only last, once the mount points inside it have been made.
func mounts(rules clirun.Rules) []string {
	args := []string{"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"}
	var last []string
	for _, rule := range rules {
		switch info, err := os.Stat(rule.Path); {
		case err != nil:
		case rule.Mode == clirun.Write:
			args = append(args, "--bind", rule.Path, rule.Path)
		case rule.Mode == clirun.Read:
			args = append(args, "--ro-bind", rule.Path, rule.Path)
		case info.IsDir():
			args, last = append(args, "--tmpfs", rule.Path), append(last, "--remount-ro", rule.Path)
		default:
			args = append(args, "--ro-bind", os.DevNull, rule.Path)
		}
	}
	return append(args, last...)
}
