package main

import (
	"testing"
	"time"

	"agenticmail/internal/testkit/need"
)

func TestAShortSoakLosesAndDoublesNothing(t *testing.T) {
	need.CLIs(t)
	need.Postgres(t)
	need.Program(t, "ps")
	for _, engine := range []string{"sqlite", "postgres"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			f := soak(t, settings{
				engine: engine, mails: 200, accounts: 20, kills: 12, stories: 6, branches: 4, purges: 1,
				nodes: 3, freezes: 1, cuts: 1, restarts: 2, lease: 4 * time.Second, seed: 1,
			})
			t.Logf("\n%s", f)
			if f.turns["interrupted"] == 0 {
				t.Error("no fault met a running turn, so the run shows nothing")
			}
		})
	}
}
