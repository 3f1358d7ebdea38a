package store

import (
	"time"

	"agenticmail/hosts"
)

// Event is one line of a turn's transcript.
type Event struct {
	ID   int64
	Turn int64
	Kind hosts.EventKind
	Text string
	At   time.Time
}

func (*Event) table() string { return "events" }

func (e *Event) columns() []column {
	return []column{{"id", &e.ID}, {"turn", &e.Turn}, {"kind", &e.Kind}, {"text", &e.Text}, {"at", &e.At}}
}

// AddEvents appends to transcripts.
func (tx *Tx) AddEvents(events []Event) {
	for _, e := range events {
		add(tx, &e)
		tx.Signal(Transcripts)
	}
}

// Events lists a turn's transcript after the event with the id after.
func (tx *Tx) Events(turn, after int64) []Event {
	return list[Event](tx, "WHERE turn = $1 AND id > $2 ORDER BY id", turn, after)
}

// ForgetEvents deletes transcript lines from before a time, a bounded number at once.
func (tx *Tx) ForgetEvents(before time.Time) {
	tx.change(noLock, "DELETE FROM events WHERE id IN (SELECT id FROM events WHERE at < $1 LIMIT 5000)", before)
}

// LastStep finds the latest command, tool call, message or error of a turn.
func (tx *Tx) LastStep(turn int64) (Event, bool) {
	return find[Event](tx, "WHERE turn = $1 AND kind NOT IN ($2, $3) ORDER BY id DESC LIMIT 1", turn, string(hosts.Output), string(hosts.Thinking))
}

// LatestEvents lists a part of a turn's transcript, newest first.
func (tx *Tx) LatestEvents(turn int64, window Window) []Event {
	return listWindow[Event](tx, newWhere("turn = ?", turn), order{id: "id", descending: true}, window)
}

// Position is an event's in LatestEvents.
func (e Event) Position() Position { return Position{ID: e.ID} }
