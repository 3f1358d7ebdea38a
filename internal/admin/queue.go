package admin

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"agenticmail/internal/settle"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

// QueueView holds what it takes to say why mail waits, read once for a whole listing.
type QueueView struct {
	*Admin
	*settle.Queue
	// backlogs is read when first needed.
	backlogs map[string]int
	// turns holds each account's busy turns, and is made when first needed.
	turns map[string][]store.Turn
	// blocks holds what each request needs of a person, and is read when first needed.
	blocks map[int64]store.Block
}

// QueueView reads the state of the queue.
func (a *Admin) QueueView(tx *store.Tx) *QueueView {
	return &QueueView{Admin: a, Queue: settle.ReadQueue(tx, a.Config.Get(), a.Store.Shared())}
}

// Pending counts the mail that waits for an account.
func (q *QueueView) Pending(account string) int { return q.Backlogs()[account] }

// Backlogs holds Pending for each account that has any.
func (q *QueueView) Backlogs() map[string]int {
	if q.backlogs == nil {
		q.backlogs = map[string]int{}
		for _, b := range q.Tx.Backlogs() {
			q.backlogs[b.Account] = b.Count
		}
	}
	return q.backlogs
}

// TurnsOf lists the turns that hold an account's lanes: those that run first, and of these the oldest.
func (q *QueueView) TurnsOf(account string) []store.Turn {
	if q.turns == nil {
		q.turns = map[string][]store.Turn{}
		for _, turn := range slices.SortedFunc(maps.Values(q.Busy), func(a, b store.Turn) int { return cmp.Or(a.EndedAt.Compare(b.EndedAt), cmp.Compare(a.ID, b.ID)) }) {
			q.turns[turn.Account] = append(q.turns[turn.Account], turn)
		}
	}
	return q.turns[account]
}

// Blocked says what a request needs of a person, if anything.
func (q *QueueView) Blocked(request int64) string {
	if q.blocks == nil {
		q.blocks = map[int64]store.Block{}
		for _, b := range q.Tx.OpenBlocks() {
			q.blocks[b.Request] = b
		}
	}
	switch b := q.blocks[request]; b.Kind {
	case store.AccessBlock:
		return fmt.Sprintf("blocked: %s asks for %s: `agenticmail approve %s` or `agenticmail deny %[3]s`", b.Account, b.Access, b.Name())
	case store.QuestionBlock:
		return "blocked: " + b.Account + " waits for a reply to its question"
	default:
		return ""
	}
}

// Awaiting says whose answers a request waits for, if anyone's.
func (q *QueueView) Awaiting(request int64) string {
	if blocked := q.Blocked(request); blocked != "" {
		return blocked
	}
	awaited := work.Outstanding(q.Tx, request)
	if len(awaited) == 0 {
		return ""
	}
	return "waiting for the answers of " + strings.Join(Each(awaited, func(r store.Request) string { return r.Account }), ", ")
}

// Why gives a delivery's reason. For pending mail that is what holds it up now.
func (q *QueueView) Why(a store.Account, d store.Delivery) string {
	if d.Wake != store.Pending {
		return d.Reason
	}
	if obstacle := q.Obstacle(a, d.Lane); obstacle != "" {
		return obstacle
	}
	if d.Answer {
		if awaiting := q.Awaiting(d.Request); awaiting != "" {
			return awaiting
		}
	}
	if wait := d.NotBefore.Sub(q.Tx.Now()); wait > 0 {
		return fmt.Sprintf("%s (in %s)", d.Reason, wait.Round(time.Second))
	}
	return d.Reason
}

// MissingAgent says why a schedule or a trigger cannot run, if its agent has been removed. kind says which of the two it is.
func (a *Admin) MissingAgent(tx *store.Tx, kind, agent string) string {
	if _, err := a.Office.Agent(tx, agent); err != nil {
		return fmt.Sprintf("its agent %s has been removed: add an agent of that name, or remove the %s", agent, kind)
	}
	return ""
}

// Obstacle says what keeps all the mail in one of an account's lanes waiting, and what to do about it.
func (q *QueueView) Obstacle(a store.Account, laneName string) string {
	return q.Find(a, laneName).Advice()
}
