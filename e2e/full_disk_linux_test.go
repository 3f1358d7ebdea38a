package e2e

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/rig"
)

func TestADiskThatTakesNoWritesCostsNoAnswer(t *testing.T) {
	full := make(chan struct{})
	r := start(t, rig.Options{StandIn: true, SQLite: true, Script: func(r model.Request) model.Reply {
		stall(r, full)
		return model.Say("finished meanwhile")
	}})
	limitFiles := func(size uint64) {
		if err := unix.Prlimit(r.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil); err != nil {
			t.Fatal(err)
		}
	}
	client := r.SMTP("operator")
	sent := r.Send("assistant", "Work while the disk fills")
	awaitPrompt(r, "Work while the disk fills")
	r.Until("the session is stored", func() bool { return r.Turns("")[0].SessionID != "" })

	// SQLite's log is long past this size, and the daemon's own is not.
	limitFiles(16 << 10)
	close(full)
	wantDeferred(t, client)
	r.Until("the answer cannot be stored", func() bool { return strings.Contains(r.Log(), "cannot record a turn") })
	wantEqual(t, "mail while the disk is full", len(r.Inbox("operator")), 0)
	limitFiles(unix.RLIM_INFINITY)

	wantEqual(t, "the answer", r.Answer("operator", sent.MessageID).Text, "finished meanwhile")
	wantEqual(t, "the turns", states(r.Turns("")), "done")
	wantEqual(t, "the agent's mail", len(r.Inbox("assistant")), 1)
}
