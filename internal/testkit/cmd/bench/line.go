package main

import (
	"time"

	"agenticmail/internal/testkit/rig"
)

// statusLine times the whole command on a large store, with unread and queued mail to count.
func statusLine(t rig.T) []row {
	r := seeded(t)
	r.Run("pause")
	rate(10, 1, func(int, int) { r.Send("assistant", "Say ok.") })
	enlarge(r)
	return []row{quickCommand(r, "status --line at 1,000,000 mails", 30*time.Millisecond, 200, "99+ queued, 99+ unread", "status", "--line")}
}
