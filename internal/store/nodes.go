package store

import (
	"strconv"
	"time"
)

// Node is one daemon.
type Node struct {
	Name string
	// Home tells two daemons apart that were given the same name.
	Home       string
	Hosts      []string
	Version    string
	StartedAt  time.Time
	AliveUntil time.Time
}

func (*Node) table() string { return "nodes" }

func (n *Node) columns() []column {
	return []column{
		{"name", &n.Name}, {"home", &n.Home}, {"hosts", asJSON{&n.Hosts}}, {"version", &n.Version},
		{"started_at", &n.StartedAt}, {"alive_until", &n.AliveUntil},
	}
}

// Node finds a node by its name.
func (tx *Tx) Node(name string) (Node, bool) { return find[Node](tx, "WHERE name = $1", name) }

// Nodes lists every node that has used the store, by name.
func (tx *Tx) Nodes() []Node { return list[Node](tx, "ORDER BY name") }

// SaveNode adds or rewrites a node.
func (tx *Tx) SaveNode(n *Node) { upsert(tx, n, 1) }

// lastBeat is the setting that holds the time of the latest heartbeat of any node.
const lastBeat = "last_beat"

// LastBeat is when any node last wrote a heartbeat. Nodes are judged against
// it and not against the clock, since none can be heard while the database is away.
func (tx *Tx) LastBeat() time.Time {
	ms, _ := strconv.ParseInt(tx.Setting(lastBeat), 10, 64)
	return time.UnixMilli(ms)
}

// Beat records a heartbeat. If there has been none for over a third of a lease,
// then no node could write, and the rest of that time counts against nobody.
func (tx *Tx) Beat(lease time.Duration) {
	last, gap := tx.LastBeat(), lease/3
	if excused := tx.now.Sub(last) - gap; excused > 0 {
		tx.exec("UPDATE nodes SET alive_until = alive_until + $1 WHERE alive_until > $2", excused.Milliseconds(), last)
		// A turn that began or was renewed since the silence ended is owed nothing.
		tx.exec("UPDATE leases SET expires_at = expires_at + $1 WHERE expires_at > $2 AND expires_at < $3",
			excused.Milliseconds(), last, tx.now.Add(lease-gap))
	}
	tx.change(heartbeatLock, setSetting, lastBeat, strconv.FormatInt(tx.now.UnixMilli(), 10))
}

// Adopt gives one node all that other nodes had. A store on one machine has
// only one node, whose name changes with the machine's.
func (tx *Tx) Adopt(node string) {
	tx.exec("UPDATE lanes SET node = $1 WHERE node NOT IN ('', $1)", node)
	tx.exec("UPDATE teams SET node = $1 WHERE node <> $1", node)
	tx.exec("UPDATE sessions SET node = $1 WHERE node <> $1", node)
	tx.exec("UPDATE turns SET node = $1 WHERE id IN (SELECT turn FROM leases) AND node <> $1", node)
	tx.exec("DELETE FROM host_waits WHERE node <> $1", node)
	tx.exec("DELETE FROM nodes WHERE name <> $1", node)
}
