package store

import "time"

// Triggers is the topic of a change to a trigger or to its waiting events.
const Triggers Topic = "triggers"

// Trigger is an instruction of the operator's that is mailed to an agent when an event fits its filter.
type Trigger struct {
	Name    string
	Account string
	Text    string
	// Deliver is where the answers go; empty for the operator's inbox.
	Deliver string
	// From is the pattern of a mail trigger's senders, and Secret a webhook's. One of them is empty.
	From, Secret string
	Match        []string

	// NextAt is when the rate allows a run for the waiting events; zero if none waits.
	NextAt time.Time
	// Runs are the times of the last day's runs, oldest first, and Request is what the latest opened.
	Runs    []time.Time
	Request int64
	// Problem says why the waiting events could not be sent.
	Problem string
	// Matched names the last event that was taken, and Missed says why the last one that was not.
	Matched, Missed     string
	MatchedAt, MissedAt time.Time
}

func (*Trigger) table() string { return "triggers" }

func (t *Trigger) columns() []column {
	return []column{
		{"name", &t.Name}, {"account", &t.Account}, {"text", &t.Text}, {"deliver", &t.Deliver},
		{"sender", &t.From}, {"secret", &t.Secret}, {"filter", asJSON{&t.Match}},
		{"next_at", &t.NextAt}, {"runs", asJSON{&t.Runs}}, {"request", &t.Request}, {"problem", &t.Problem},
		{"matched", &t.Matched}, {"matched_at", &t.MatchedAt}, {"missed", &t.Missed}, {"missed_at", &t.MissedAt},
	}
}

// Trigger finds a trigger by its name, which is in lower case.
func (tx *Tx) Trigger(name string) (Trigger, bool) { return find[Trigger](tx, "WHERE name = $1", name) }

// Triggers lists every trigger, by name.
func (tx *Tx) Triggers() []Trigger { return list[Trigger](tx, "ORDER BY name") }

// NextTrigger gives the trigger whose waiting events are due first. It leaves out those whose
// last run is still under way. A run that waits for a person's reply holds no other up.
func (tx *Tx) NextTrigger() (Trigger, bool) {
	return find[Trigger](tx, `WHERE next_at > 0
		AND (SELECT 1 FROM requests r WHERE r.id = triggers.request AND r.closed_at = 0 AND r.state <> 'blocked') IS NULL
		ORDER BY next_at, name LIMIT 1`)
}

// SaveTrigger adds or rewrites a trigger.
func (tx *Tx) SaveTrigger(t *Trigger) {
	upsert(tx, t, 1)
	tx.Signal(Triggers)
}

// DeleteTrigger removes a trigger with its waiting events, its sessions and its notebooks. The mail that it sent stays.
func (tx *Tx) DeleteTrigger(name string) {
	tx.exec("DELETE FROM triggers WHERE name = $1", name)
	tx.forgetSessions(TriggerOwner + name)
	tx.dropOwnerlessNotebooks()
	tx.Signal(Triggers)
}

// TriggerEvent is an event that waits for its trigger's next run.
type TriggerEvent struct {
	ID      int64
	Trigger string
	TakenAt time.Time
	Size    int64
	Content []byte
}

func (*TriggerEvent) table() string { return "trigger_events" }

func (e *TriggerEvent) columns() []column {
	return []column{{"id", &e.ID}, {"trigger_name", &e.Trigger}, {"taken_at", &e.TakenAt}, {"size", &e.Size}, {"content", &e.Content}}
}

// AddTriggerEvent stores an event.
func (tx *Tx) AddTriggerEvent(trigger string, content []byte) {
	insert(tx, &TriggerEvent{Trigger: trigger, TakenAt: tx.now, Size: int64(len(content)), Content: content})
}

// WaitingEvents counts a trigger's waiting events, and their bytes.
func (tx *Tx) WaitingEvents(trigger string) (count int, size int64) {
	tx.scan([]any{&count, &size}, "SELECT COUNT(*), CAST(COALESCE(SUM(size), 0) AS BIGINT) FROM trigger_events WHERE trigger_name = $1", trigger)
	return count, size
}

// OldestEvents lists a trigger's first waiting events: at most limit, and no more once they have reached a size.
func (tx *Tx) OldestEvents(trigger string, limit int, size int64) []TriggerEvent {
	return list[TriggerEvent](tx, `WHERE id IN (
		SELECT id FROM (SELECT id, SUM(size) OVER (ORDER BY id) - size AS earlier FROM trigger_events WHERE trigger_name = $1) AS e
		WHERE earlier < CAST($3 AS BIGINT) ORDER BY id LIMIT $2) ORDER BY id`, trigger, limit, size)
}

// HasEvent reports whether an event is still waiting.
func (tx *Tx) HasEvent(id int64) bool {
	return value[bool](tx, "SELECT EXISTS (SELECT 1 FROM trigger_events WHERE id = $1)", id)
}

// DeleteEvents removes a trigger's events up to an id.
func (tx *Tx) DeleteEvents(trigger string, last int64) {
	tx.exec("DELETE FROM trigger_events WHERE trigger_name = $1 AND id <= $2", trigger, last)
}

// HasEventKey reports whether a trigger has taken an event with a key.
func (tx *Tx) HasEventKey(trigger, digest string) bool {
	return value[bool](tx, "SELECT EXISTS (SELECT 1 FROM trigger_keys WHERE trigger_name = $1 AND digest = $2)", trigger, digest)
}

// AddEventKey records an event's key, and forgets a few of those from before a time.
func (tx *Tx) AddEventKey(trigger, digest string, forget time.Time) {
	tx.exec(`DELETE FROM trigger_keys WHERE trigger_name = $1 AND digest IN (
		SELECT digest FROM trigger_keys WHERE trigger_name = $1 AND taken_at < $2 LIMIT 100)`, trigger, forget)
	tx.exec("INSERT INTO trigger_keys (trigger_name, digest, taken_at) VALUES ($1, $2, $3)", trigger, digest, tx.now)
}
