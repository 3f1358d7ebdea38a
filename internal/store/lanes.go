package store

import (
	"fmt"
	"strings"
	"time"
)

// Lane is a workspace with its queue. It runs one turn at a time, and keeps the
// sessions. Every account has a lane of its own, under its name.
type Lane struct {
	Name    string
	Account string
	// Thread is the one thread that the lane serves; 0 for an account's own lane.
	Thread int64
	// Node holds the lane's sessions and workspace.
	Node string
	// Pinned lanes have a workspace that exists only on Node, and wait for it.
	Pinned bool
	// Parallel, on an account's own lane, bounds its threads' lanes that run a model at once.
	Parallel int
	// LastTurnAt, on an account's own lane, counts its threads' turns too.
	LastTurnAt time.Time
}

// ThreadLane names an account's lane for a thread. No account's name has a plus.
func ThreadLane(account string, thread int64) string { return fmt.Sprint(account, "+", thread) }

func laneAccount(lane string) string {
	account, _, _ := strings.Cut(lane, "+")
	return account
}

func (*Lane) table() string { return "lanes" }

func (l *Lane) columns() []column {
	return []column{
		{"name", &l.Name}, {"account", &l.Account}, {"thread", &l.Thread},
		{"node", &l.Node}, {"pinned", &l.Pinned}, {"parallel", &l.Parallel}, {"last_turn_at", &l.LastTurnAt},
	}
}

// Lane finds a lane by its name.
func (tx *Tx) Lane(name string) (Lane, bool) { return lookUp[Lane](tx, name, "WHERE name = $1") }

// Lanes lists every lane, by name.
func (tx *Tx) Lanes() []Lane { return list[Lane](tx, "ORDER BY name") }

// SaveLane adds or rewrites a lane.
func (tx *Tx) SaveLane(l *Lane) { upsert(tx, l, 1) }

// PlaceLane gives a lane to a node or, with "", to the first that claims it.
// It reports whether the lane exists.
func (tx *Tx) PlaceLane(lane, node string) bool {
	tx.cache.forget("lanes")
	return tx.changed(laneLock(lane), "UPDATE lanes SET node = $1 WHERE name = $2", node, lane) == 1
}

// requeue keeps lanes.queued true to the deliveries, after some have changed state.
func (tx *Tx) requeue(lane string, became Wake) {
	if became != Pending {
		tx.change(laneLock(lane), `UPDATE lanes SET queued = FALSE WHERE name = $1 AND queued
			AND NOT EXISTS (SELECT 1 FROM deliveries WHERE lane = $1 AND wake = 'pending')`, lane)
		return
	}
	tx.change(laneLock(lane), "UPDATE lanes SET queued = TRUE WHERE name = $1 AND NOT queued", lane)
	tx.Signal(Work)
}
