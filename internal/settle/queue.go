package settle

import (
	_ "embed"
	"slices"
	"strings"
	"text/template"

	"agenticmail/hosts"
	"agenticmail/internal/config"
	"agenticmail/internal/store"
	"agenticmail/internal/text/templates"
)

//go:embed texts.tmpl
var textsSource string

var text = templates.From(textsSource, template.FuncMap{"join": strings.Join, "trimSuffix": strings.TrimSuffix})

// Queue holds what it takes to say why mail waits, read once for many mails.
type Queue struct {
	Tx     *store.Tx
	Paused bool
	Nodes  []store.Node
	// Busy holds the turn that holds each lane.
	Busy map[string]store.Turn

	config *config.Config
	shared bool
	waits  []store.HostWait
	lanes  map[string]store.Lane
}

// ReadQueue reads the state of the queue. shared is set if the store can have several nodes.
func ReadQueue(tx *store.Tx, cfg *config.Config, shared bool) *Queue {
	q := &Queue{Tx: tx, Paused: tx.Paused(), Nodes: tx.Nodes(), Busy: map[string]store.Turn{}, config: cfg, shared: shared, waits: tx.HostWaits()}
	for _, turn := range tx.BusyTurns() {
		q.Busy[turn.Lane] = turn
	}
	return q
}

// ReadLanes reads every lane at once, for a listing of many.
func (q *Queue) ReadLanes() {
	q.lanes = map[string]store.Lane{}
	for _, lane := range q.Tx.Lanes() {
		q.lanes[lane.Name] = lane
	}
}

// Lane gives a lane, or one that no node holds if there is none of that name.
func (q *Queue) Lane(name string) store.Lane {
	lane, ok := q.lanes[name]
	if !ok {
		lane, _ = q.Tx.Lane(name)
	}
	return lane
}

// Alive reports whether a node is running.
func (q *Queue) Alive(n store.Node) bool {
	return n.Name == q.config.Node || n.AliveUntil.After(q.Tx.Now())
}

// obstacleKind names an obstacle's cause, and its words in texts.tmpl.
type obstacleKind string

const (
	agentBusy      obstacleKind = "busy"
	agentStopped   obstacleKind = "stopped"
	agentUnclaimed obstacleKind = "unclaimed"
	bridgeIdle     obstacleKind = "bridge"
	turnsPaused    obstacleKind = "paused"
	nodeAway       obstacleKind = "node away"
	noNode         obstacleKind = "no node"
	hostWaits      obstacleKind = "host"
	sessionOpen    obstacleKind = "session open"
	openByHand     obstacleKind = "by hand"
	backingOff     obstacleKind = "backoff"
	threadsFull    obstacleKind = "threads"
	slotsFull      obstacleKind = "slots"
)

// Obstacle is what keeps mail waiting. Its Kind is empty if nothing does.
type Obstacle struct {
	Kind    obstacleKind
	Account store.Account
	Lane    store.Lane
	Turn    int64
	Wait    store.HostWait
	// Hosts are those that an unclaimed agent could have.
	Hosts []string
}

// Advice words an obstacle for the operator, with what to do about it.
func (o Obstacle) Advice() string { return text("advice", o) }

// Reason words an obstacle for anyone.
func (o Obstacle) Reason() string { return text("reason", o) }

// Find gives what keeps all the mail in one of an account's lanes waiting.
func (q *Queue) Find(a store.Account, laneName string) Obstacle {
	o := Obstacle{Account: a, Lane: q.Lane(laneName), Hosts: q.config.Dispatcher.Hosts}
	pinned := o.Lane.Pinned && o.Lane.Node != ""
	able := slices.DeleteFunc(slices.Clone(q.Nodes), func(n store.Node) bool {
		return !q.Alive(n) || !slices.Contains(n.Hosts, a.Host) || pinned && n.Name != o.Lane.Node
	})
	for _, w := range q.waits {
		if covers(q.config, w, a) && slices.ContainsFunc(able, func(n store.Node) bool { return n.Name == w.Node }) && !o.Wait.Holds(q.Tx.Now()) {
			o.Wait = showWait(w, q.Tx.Now())
		}
	}
	turn, busy := q.Busy[laneName]
	switch {
	case busy && turn.ByHand:
		o.Kind, o.Turn = openByHand, turn.ID
	case busy:
		o.Kind, o.Turn = agentBusy, turn.ID
	case a.Kind == store.Bridge:
		o.Kind = bridgeIdle
	case a.Stopped:
		o.Kind = agentStopped
	case a.Host == "":
		o.Kind = agentUnclaimed
	case q.Paused:
		o.Kind = turnsPaused
	case len(able) == 0 && pinned && q.shared:
		o.Kind = nodeAway
	case len(able) == 0:
		o.Kind = noNode
	case o.Wait.Holds(q.Tx.Now()), o.Wait.Failure == hosts.Outage && q.delayed(laneName):
		o.Kind = hostWaits
	case o.Lane.Thread != 0 && q.Tx.ThreadsAtWork(a.Name) >= a.Persona.ParallelLimit():
		o.Kind = threadsFull
	}
	return o
}

// FindFor is Find for one request. A command needs no model, so only its lane and its node can keep it waiting.
func (q *Queue) FindFor(a store.Account, r store.Request) Obstacle {
	o := q.Find(a, r.Lane)
	if r.Command != "" && o.Kind != agentBusy && o.Kind != openByHand && o.Kind != nodeAway {
		o.Kind = ""
	}
	return o
}

// NeedsOperator reports whether only the operator can clear an obstacle, or
// whether it is a failing host on another node, of which Warning says nothing.
func (q *Queue) NeedsOperator(o Obstacle) bool {
	return slices.Contains([]obstacleKind{agentStopped, agentUnclaimed, nodeAway, noNode}, o.Kind) || o.Kind == hostWaits && o.Wait.Node != q.config.Node
}

// delayed reports whether a lane's next mail waits out an outage.
func (q *Queue) delayed(lane string) bool {
	return slices.ContainsFunc(q.Tx.OldestPending(lane, 1), func(d store.Delivery) bool {
		return !d.OutageSince.IsZero() && d.NotBefore.After(q.Tx.Now())
	})
}

// covers reports whether a wait concerns an account's turns.
func covers(cfg *config.Config, w store.HostWait, a store.Account) bool {
	if w.Failure == hosts.Unconfined {
		return sandboxes(w.Host, a)
	}
	return w.Covers(a.Host, cfg.Model(a.Host, a.Persona))
}

// Warning says why a host's turns have been failing on this node. It leaves out
// a model that no account uses any more, since no turn would ever clear that.
func (q *Queue) Warning(host string) string {
	var warnings []string
	for _, w := range q.waits {
		if w.Node != q.config.Node || w.Host != host {
			continue
		}
		for a := range q.Tx.AccountsOn(host) {
			if covers(q.config, w, a) {
				warnings = append(warnings, text("wait", showWait(w, q.Tx.Now())))
				break
			}
		}
	}
	return strings.Join(warnings, "; ")
}
