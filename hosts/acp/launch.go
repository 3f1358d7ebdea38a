package acp

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/bubblewrap"
	"agenticmail/hosts/internal/clirun"
	"agenticmail/internal/sys/fspath"
	"agenticmail/internal/sys/proc"
)

// launch is how the CLI is started for one turn. An agent's prepare fills it in,
// and clears those parts of the turn that it has given the CLI itself. The rest
// go by the protocol.
type launch struct {
	host    *Host
	turn    hosts.Turn
	session *session
	stream  *clirun.Stream
	// user is the daemon's environment, and program the CLI's path.
	user    clirun.Env
	program string

	args []string
	// env overrides the daemon's variables and the account's.
	env   clirun.Env
	binds []bubblewrap.Bind
	guard guard
	// monitor, if set, learns what the protocol does not tell.
	monitor *monitor
	// slowToExit is set for a CLI that has saved its session by the time it answers, and is slow to exit.
	slowToExit bool
	// atEnd runs, last first, once the processes have gone.
	atEnd []func()
}

func (h *Host) run(ctx context.Context, turn hosts.Turn, followUps <-chan hosts.FollowUp, emit func(hosts.Event)) {
	l := &launch{host: h, stream: clirun.NewStream(emit), user: h.opts.Env}
	defer func() {
		for _, end := range slices.Backward(l.atEnd) {
			end()
		}
	}()
	program, err := l.prepare(ctx, turn)
	if err != nil {
		if ctx.Err() != nil {
			err = clirun.Stopped()
		}
		l.stream.Abort(err)
		return
	}
	live := clirun.NewLive(l.stream, l.turn, followUps)
	live.Run(ctx, h.cli, program, begin(l, live))
}

func (l *launch) prepare(ctx context.Context, turn hosts.Turn) (program hosts.Program, err error) {
	h := l.host
	if l.turn, err = clirun.Check(turn); err != nil {
		return program, err
	}
	if l.program, err = h.opts.LookPath(h.opts.Command); err != nil {
		return program, &hosts.Failure{Kind: hosts.Unavailable, Message: h.cli.Title + " cannot be run: " + err.Error(), Fix: h.installFix()}
	}
	if l.jailed() {
		if err := l.enterJail(ctx); err != nil {
			return program, err
		}
	}
	if err := l.hideProjectSettings(); err != nil {
		return program, err
	}
	if l.session, err = h.openSession(l.turn); err != nil {
		return program, err
	}
	l.atEnd = append(l.atEnd, l.session.close)
	if tier := turn.ServiceTier; tier != "" && tier != "default" {
		l.stream.Emit(hosts.Warning, fmt.Sprintf("%s has no %q tier, and uses its usual one", h.cli.Title, tier))
	}
	checked := l.turn
	if err := h.agent.prepare(l); err != nil {
		return program, err
	}
	return l.command(clirun.TurnEnv(h.opts, checked))
}

func (l *launch) jailed() bool { return l.turn.Access != hosts.Full }

func (l *launch) enterJail(ctx context.Context) (err error) {
	set := "`agenticmail account set " + l.turn.Account
	if !l.turn.Network {
		return clirun.Reject("Allow it with "+set+" --network` and no domains, or choose another host.", "%s; this account does not have the network", l.host.WhyNetwork())
	}
	if err := l.host.needJail(ctx); err != nil {
		// It was killed for being slow, or the machine is short of something. That proves nothing.
		if exit, ran := errors.AsType[*exec.ExitError](err); ran && !exit.Exited() || proc.Shortage(err) != "" {
			return err
		}
		return clirun.Reject("Fix that, or do without a sandbox: "+set+" --access full`.", "%v", err)
	}
	l.turn, err = l.host.confined(l.turn, &l.guard)
	l.env, l.atEnd = clirun.Env{"TMPDIR=" + tempOf(l.turn)}, append(l.atEnd, l.guard.release)
	return err
}

// command gives the program. Our own variables go in its environment and never in
// the jail's arguments, which anybody can read.
func (l *launch) command(env clirun.Env) (hosts.Program, error) {
	turn, opts := l.turn, l.host.opts
	if l.jailed() {
		env = env.Without(turn.CredentialEnv...)
	}
	for name, value := range l.env.All() {
		env, turn.Env = env.With(name, value), clirun.Env(turn.Env).Without(name)
	}
	program := hosts.Program{Path: l.program, Args: l.args, Env: env, Dir: turn.Workspace, Leash: turn.Leash}
	if !l.jailed() {
		for name, value := range clirun.Env(turn.Env).All() {
			program.Env = clirun.Env(program.Env).With(name, value)
		}
		return program, nil
	}
	turn.Writable = append(turn.Writable, l.session.files())
	return bubblewrap.Jail(opts, turn, l.binds, program)
}

// signInWith lets the CLI keep these of the daemon's credentials in the jail, where its shell has them too.
func (l *launch) signInWith(names ...string) {
	l.turn.CredentialEnv = slices.DeleteFunc(slices.Clone(l.turn.CredentialEnv), func(name string) bool { return slices.Contains(names, name) })
}

// replace shows the CLI a folder of the session's own in the place of one of the
// user's, and gives it. A CLI that is installed there stays visible.
func (l *launch) replace(folder string) (string, error) {
	folder = fspath.Real(folder)
	own := filepath.Join(l.session.dir, fmt.Sprintf("%s-%.4x", filepath.Base(folder), sha256.Sum256([]byte(folder))))
	err := errors.Join(os.MkdirAll(folder, 0o700), os.MkdirAll(own, 0o700))
	l.binds = append(l.binds, bubblewrap.Bind{From: own, At: folder, Writable: true})
	var shown []string
	for _, program := range []string{filepath.Join(fspath.Real(filepath.Dir(l.program)), filepath.Base(l.program)), fspath.Real(l.program)} {
		inside, ok := strings.CutPrefix(program, folder+"/")
		if top, _, _ := strings.Cut(inside, "/"); ok && !slices.Contains(shown, top) {
			// bwrap would follow a link that an earlier turn has left there.
			shown, err = append(shown, top), errors.Join(err, os.RemoveAll(filepath.Join(own, top)))
			l.binds = append(l.binds, bubblewrap.Bind{From: filepath.Join(folder, top), At: filepath.Join(folder, top)})
		}
	}
	return own, err
}

// put gives the CLI a file for this turn, in a folder of the session's. The agent
// can write there, so no link is followed out of it.
func (l *launch) put(dir, name string, data []byte) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	l.atEnd = append(l.atEnd, func() {
		_ = root.RemoveAll(name) // the next turn replaces it
		root.Close()
	})
	parent := filepath.Dir(name)
	if info, err := root.Lstat(parent); err == nil && !info.IsDir() {
		_ = root.Remove(parent) // MkdirAll reports what is still in the way
	}
	if err := errors.Join(root.MkdirAll(parent, 0o700), root.RemoveAll(name)); err != nil {
		return lost("the session's files cannot be changed: %v", err)
	}
	return root.WriteFile(name, data, 0o600)
}

// copyIn is put for a copy of one of the user's files, if that exists.
func (l *launch) copyIn(dir, name, original string) error {
	data, err := os.ReadFile(original)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return l.put(dir, name, data)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
