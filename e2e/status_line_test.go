package e2e

import (
	"strings"
	"syscall"
	"testing"

	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/rig"
)

func TestTheStatusLineFollowsTheDaemon(t *testing.T) {
	open := make(chan struct{})
	r := start(t, rig.Options{StandIn: true, Script: func(req model.Request) model.Reply {
		stall(req, open)
		return model.Say("Done.")
	}})
	shows := func(want string) {
		t.Helper()
		r.Until("the line is "+want, func() bool { return r.Run("status", "--line") == "agents: "+want+"\n" })
	}
	shows("idle")
	r.Send("assistant", "#(touch x) \x1b[31m $(id)")
	shows("1 running")
	r.Run("pause")
	r.Send("assistant", "Next.")
	close(open)
	shows("paused, 1 queued, 1 unread")

	r.Signal(syscall.SIGSTOP)
	shows("not answering")
	r.Kill()
	wantEqual(t, "the JSON", strings.Join(strings.Fields(r.Run("status", "--line", "--json")), " "), `{ "line": "agents: off" }`)
}
