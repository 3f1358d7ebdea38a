package codex

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/clirun"
)

// oneWayLife is how long turns go straight to exec after the app-server has not answered.
const oneWayLife = 5 * time.Minute

// RunLive implements [hosts.Steerer].
func (h *Host) RunLive(ctx context.Context, turn hosts.Turn, followUps <-chan hosts.FollowUp, emit func(hosts.Event)) {
	stream := clirun.NewStream(emit)
	if err := h.runTurn(ctx, turn, followUps, stream); err != nil {
		stream.Abort(err)
	}
}

// CheckLive implements [hosts.Steerer].
func (h *Host) CheckLive(ctx context.Context) error {
	if err := h.askAppServer(ctx, "/", func(*appServer) error { return nil }); err != nil {
		return fmt.Errorf("turns run through `codex exec`, and take no mail while they run, since the handshake fails (%w). %s", err, cli.UpdateFix())
	}
	h.oneWayUntil.Store(0)
	return nil
}

// runLive runs a turn through the app-server, and reports false if it has not
// begun. Whatever stopped it, exec then runs the turn or says why it cannot.
func (h *Host) runLive(ctx context.Context, l launch, followUps <-chan hosts.FollowUp, stream *clirun.Stream) bool {
	// The app-server cannot ignore the user's rules. They open the sandbox only where it hides nothing.
	if l.turn.Borrowed || time.Now().Unix() < h.oneWayUntil.Load() || l.turn.Access != hosts.Full && !l.config.hidesAny() {
		return false
	}
	c := &conversation{
		decoder: h.newDecoder(l, stream), launch: l, live: clirun.NewLive(stream, l.turn, followUps),
		replies: map[string]func(appMessage){}, deadline: time.Now().Add(handshakeTimeout),
	}
	args := append([]string{"app-server"}, l.flags...)
	// Only exec reads this key from its environment. It must not replace the user's stored sign-in.
	if c.key = clirun.Env(h.opts.Env).Get(keyEnv); c.key != "" {
		args = append(args, "-c", `cli_auth_credentials_store="ephemeral"`)
	}
	c.begin()
	if c.live.Run(ctx, cli, l.program(args), c) {
		return true
	}
	if !c.greeted {
		h.oneWayUntil.Store(time.Now().Add(oneWayLife).Unix())
	}
	return false
}

// hidesAny reports whether the turn's sandbox denies any path.
func (o *overrides) hidesAny() bool {
	return slices.Contains(slices.Collect(maps.Values(o.Profiles[o.Profile].Filesystem)), modeNames[clirun.Hide])
}
