package main

import (
	"strings"
	"time"

	"agenticmail/internal/testkit/rig"
)

// statusLine times the whole command on a large store, with unread and queued mail to count.
func statusLine(t rig.T) []row {
	const target = 30 * time.Millisecond
	r := seeded(t)
	r.Run("pause")
	rate(10, 1, func(int, int) { r.Send("assistant", "Say ok.") })
	r.Stop()
	multiply(r, 1000)
	r.Serve()
	awaitIndex(r)
	times := interleave(200, func() time.Duration {
		out, took := timed(t, r.Command("agenticmail", "status", "--line"))
		if !strings.Contains(out, "99+ queued, 99+ unread") {
			t.Fatalf("the line is %s", out)
		}
		return took
	}, func() time.Duration {
		_, took := timed(t, r.Command("agenticmail", "version"))
		return took
	})
	median := times[0].median()
	return []row{{"status --line at 1,000,000 mails", ms(median), "starting the command " + ms(times[1].median()), target.String(), median <= target}}
}
