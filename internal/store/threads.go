package store

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Thread is mail that cites one another's ids.
type Thread struct {
	ID      int64
	Subject string
	Closed  bool
	// ResetAt is when a person's mail last reset the thread's budget.
	ResetAt  time.Time
	ActiveAt time.Time
}

func (*Thread) table() string { return "threads" }

func (t *Thread) columns() []column {
	return []column{{"id", &t.ID}, {"subject", &t.Subject}, {"closed", &t.Closed}, {"reset_at", &t.ResetAt}, {"active_at", &t.ActiveAt}}
}

// Thread finds a thread by its id.
func (tx *Tx) Thread(id int64) (Thread, bool) { return lookUp[Thread](tx, id, "WHERE id = $1") }

// ThreadOf finds the thread in which a message id has appeared.
func (tx *Tx) ThreadOf(messageID string) (Thread, bool) {
	return find[Thread](tx, "WHERE id = (SELECT thread FROM message_ids WHERE message_id = $1)", messageID)
}

// SaveThread adds a thread that has no id yet, or rewrites one that has.
func (tx *Tx) SaveThread(t *Thread) {
	if t.ID == 0 {
		insert(tx, t)
		tx.locks = append(tx.locks, threadLock(t.ID)) // no other write can see it
	} else {
		update(tx, t)
	}
}

// idsPerInsert bounds the forms of AddMessageIDs' statement, each of which is prepared.
const idsPerInsert = 8

// AddMessageIDs makes mail that cites any of some ids join a thread, unless the id already has one.
func (tx *Tx) AddMessageIDs(ids []string, thread int64) {
	for some := range slices.Chunk(ids, idsPerInsert) {
		rows, args := []string{}, []any{thread}
		for _, id := range some {
			args = append(args, id)
			rows = append(rows, fmt.Sprintf("($%d, $1)", len(args)))
		}
		tx.change(threadLock(thread), "INSERT INTO message_ids (message_id, thread) VALUES "+strings.Join(rows, ", ")+" ON CONFLICT DO NOTHING", args...)
	}
}

// Memory is what an agent last saved about a thread.
func (tx *Tx) Memory(account string, thread int64) string {
	return value[string](tx, "SELECT text FROM memories WHERE account = $1 AND thread = $2", account, thread)
}

// SaveMemory replaces what an agent remembers of a thread.
func (tx *Tx) SaveMemory(account string, thread int64, text string) {
	tx.exec(`INSERT INTO memories (account, thread, text) VALUES ($1, $2, $3)
		ON CONFLICT (account, thread) DO UPDATE SET text = excluded.text`, account, thread, text)
}
