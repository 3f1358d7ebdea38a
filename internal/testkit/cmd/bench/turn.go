package main

import (
	"fmt"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/door/api"
	"agenticmail/internal/testkit/rig"
)

// turn compares send --wait, at each access level, with the CLI started by hand
// in the same sandbox. Each resumes a session of its own.
func turn(t rig.T) []row {
	const n = 30
	r, recorder := rig.Start(t, rig.Options{}), startRecorder(t)
	levels := []string{"full", "workspace-write", "read-only"}
	var rows []row
	for _, host := range rig.Hosts {
		var things []func() time.Duration
		for _, access := range levels {
			agent := host + "-" + access
			r.Run("account", "add", agent, "--host", host, "--access", access)
			things = append(things, func() time.Duration {
				_, took := timed(t, r.Command("agenticmail", "send", agent, "Say ok.", "--wait"))
				r.Settle()
				return took
			}, recorder.byHand(host, access))
		}
		times := interleave(n, things...)
		for i, access := range levels {
			rows = append(rows, atMost(1.05, "send --wait on "+host+", "+access, times[2*i], "the CLI by hand", times[2*i+1]))
		}
		for i, access := range levels[1:] {
			own := atMost(0, "The sandbox alone on "+host+", "+access, times[2*i+3], "with none", times[1])
			own.target, own.met = "", true
			rows = append(rows, own)
		}
	}
	return rows
}

// prompt counts what the daemon gives a host beside the persona and the mail.
func prompt(t rig.T) []row {
	const subject, text = "A question", "What is in this folder?"
	r := rig.Start(t, rig.Options{StandIn: true})
	persona := rig.Call(r, api.Account, admin.Named{Name: "assistant"}).Text
	r.Run("send", "assistant", text, "--subject", subject, "--wait")
	r.Run("send", "assistant", text, "--subject", subject, "--wait", "--reply", "1")
	first, resumed := r.Model.Requests()[0], r.Model.Requests()[1]
	report := func(measure string, size, limit int) row {
		size -= len(subject) + len(text)
		return row{measure, fmt.Sprint(size, " bytes"), "", fmt.Sprint("at most ", limit, " bytes"), size <= limit}
	}
	// A session holds the instructions once, however often it is resumed.
	return []row{
		report("Added to a first prompt", len(first.Instructions)-len(persona)+len(first.Prompt), 2048),
		report("Added to a resumed prompt", len(resumed.Prompt), 512),
	}
}
