package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/need"
	"agenticmail/internal/testkit/rig"
)

func TestStatusOnATerminalIsLiveAndHonoursNoColor(t *testing.T) {
	program, open := need.Program(t, "tmux"), make(chan struct{})
	r := start(t, rig.Options{StandIn: true, Script: func(req model.Request) model.Reply {
		if len(req.Results) == 0 {
			return model.Shell("echo counting sheep")
		}
		stall(req, open)
		return model.Say("Done.")
	}})
	tmux := func(args ...string) string {
		cmd := exec.Command(program, append([]string{"-f", "/dev/null", "-S", filepath.Join(r.Dir, "tmux")}, args...)...)
		cmd.Env = r.Env
		return r.Exec(cmd).Stdout
	}
	t.Cleanup(func() { tmux("kill-server") })
	shows := func(session, text string) {
		r.Until(session+" shows "+text, func() bool { return strings.Contains(tmux("capture-pane", "-pt", session), text) })
	}
	for session, setting := range map[string]string{"colour": "NO_COLOR=", "plain": "NO_COLOR=1"} {
		tmux("new-session", "-ds", session, "-x", "120", "env", setting, rig.Binary(t, "agenticmail"), "status", "--watch")
		shows(session, "idle")
		wantEqual(t, session+" is coloured", strings.Contains(tmux("capture-pane", "-ept", session), "\x1b[32m"), session == "colour")
	}

	r.Send("assistant", "Count.")
	shows("plain", "turn 1: echo counting sheep")
	close(open)
	r.Settle()
	r.Kill()
	shows("plain", "not running")
	r.Serve()
	shows("plain", "0 running")
	wantRefused(t, r, 64, []string{"status", "--watch"}, "needs a terminal")
}
