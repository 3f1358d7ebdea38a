package main

import (
	"fmt"
	"strings"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/door/api"
	"agenticmail/internal/testkit/postgres"
	"agenticmail/internal/testkit/rig"
)

func throughput(t rig.T) []row {
	server := postgres.Start(t)
	against := func(times float64, measure string, daemons int, database string) row {
		turns, spawning := drain(t, daemons, 4000, database)
		return atLeast(times, measure, turns, "spawning the stand-in", spawning)
	}
	return []row{
		against(0.5, "Turns, 1 node on SQLite", 1, ""),
		against(0.25, "Turns, 1 node on PostgreSQL", 1, server.Database()),
		against(0.25, "Turns, 3 nodes on PostgreSQL", 3, server.Database()),
	}
}

// nodes compares three nodes with one, where the database is as far away as across a data centre.
func nodes(t rig.T) []row {
	server := postgres.Start(t)
	at := func(delay time.Duration, count int) row {
		one, _ := drain(t, 1, count, postgres.Distant(t, server.Database(), delay))
		three, _ := drain(t, 3, count, postgres.Distant(t, server.Database(), delay))
		return atLeast(2.5, fmt.Sprint("Turns, 3 nodes with ", delay, " added to each round trip"), three, "1 node", one)
	}
	// At the longer delay three nodes leave CPU to spare even on a small machine, so only their waits for one another count.
	return []row{at(2*time.Millisecond, 2000), at(8*time.Millisecond, 600)}
}

// drain times the nodes from unpause to the last answer of a full queue, in
// which each mail has a thread, and so a turn, of its own. It gives the turns
// a second, and how many stand-ins can be spawned in a second without a daemon.
func drain(t rig.T, daemons, count int, database string) (turns, spawning float64) {
	const agents, slots = 200, 16
	var r *rig.Rig
	for i := range daemons {
		opts := instant
		opts.Database, opts.Node = database, fmt.Sprint("node", i)
		opts.Dispatcher = "ack_after = '1h'" // or notes that the mail waits would be counted as answers
		r = rig.Start(t, opts)
		defer r.Stop()
	}
	r.Run("pause")
	rate(agents, slots, func(_, i int) { r.Agent(fmt.Sprint("agent", i), "codex") })
	rate(count, slots, func(_, i int) { r.Send(fmt.Sprint("agent", i%agents), "Say ok.") })

	spawning = rate(count, slots, func(int, int) {
		cmd := r.Command("standin", "exec")
		cmd.Stdin = strings.NewReader("Say ok.")
		timed(t, cmd)
	})
	began := time.Now()
	rig.Call(r, api.Unpause, admin.None{})
	var last mails.Item
	// A slow machine may take any time, so long as answers keep coming.
	for last.UID < int64(count) {
		before := last.UID
		r.Until("another mail is answered", func() bool {
			time.Sleep(100 * time.Millisecond)
			for _, last = range rig.Call(r, api.Inbox, mails.InboxQuery{Limit: 1}) {
				return last.UID > before
			}
			return false
		})
	}
	if turns := len(r.Turns("")); turns != count {
		t.Fatalf("%d mails took %d turns", count, turns)
	}
	return float64(count) / last.Date.Sub(began).Seconds(), spawning
}
