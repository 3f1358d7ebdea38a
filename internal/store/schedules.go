package store

import "time"

// Schedules is the topic of a schedule that was added, changed or removed.
const Schedules Topic = "schedules"

// Schedule is a mail from the operator that is sent again and again.
type Schedule struct {
	Name string
	Spec string
	// Zone is empty for the daemon's own.
	Zone    string
	Account string
	Subject string
	Text    string
	// Deliver is where the answers go; empty for the operator's inbox.
	Deliver string
	// If is a command that must succeed for a run to send its mail, and
	// CheckSince when a run began to wait for it; zero if none does.
	If         string
	CheckSince time.Time
	Paused     bool
	// NextAt is zero if the schedule is paused, or its spec names no further time.
	NextAt time.Time
	// LastAt is when the mail was last sent, and Request what that opened.
	LastAt  time.Time
	Request int64
	// Skipped says why the latest run that was due sent no mail.
	Skipped string
}

func (*Schedule) table() string { return "schedules" }

func (s *Schedule) columns() []column {
	return []column{
		{"name", &s.Name}, {"spec", &s.Spec}, {"zone", &s.Zone}, {"account", &s.Account}, {"subject", &s.Subject},
		{"text", &s.Text}, {"next_at", &s.NextAt}, {"last_at", &s.LastAt}, {"request", &s.Request}, {"skipped", &s.Skipped},
		{"deliver", &s.Deliver}, {"if_command", &s.If}, {"check_since", &s.CheckSince}, {"paused", &s.Paused},
	}
}

// Schedule finds a schedule by its name, which is in lower case.
func (tx *Tx) Schedule(name string) (Schedule, bool) {
	return find[Schedule](tx, "WHERE name = $1", name)
}

// Schedules lists every schedule, by name.
func (tx *Tx) Schedules() []Schedule { return list[Schedule](tx, "ORDER BY name") }

// DueSchedules lists the schedules whose time has come, the longest due first.
func (tx *Tx) DueSchedules() []Schedule {
	return list[Schedule](tx, "WHERE next_at > 0 AND next_at <= $1 ORDER BY next_at, name LIMIT 20", tx.now)
}

// NextScheduled is when the first schedule is due; zero if none ever is.
func (tx *Tx) NextScheduled() time.Time {
	return value[time.Time](tx, "SELECT MIN(next_at) FROM schedules WHERE next_at > 0")
}

// NextCheck gives the schedule whose command has waited longest among those that a node with
// some hosts can run now, and its agent's own lane. Mail that waits in that lane goes first.
func (tx *Tx) NextCheck(node string, hosts []string) (Lane, Schedule, bool) {
	const waiting = "FROM schedules s WHERE s.account = lanes.name AND s.check_since <> 0"
	lane, ok := tx.lockIdleLane(`WHERE name IN (SELECT account FROM schedules WHERE check_since <> 0) AND NOT queued AND `+idle+`
		AND (SELECT 1 FROM accounts a WHERE a.name = lanes.account AND NOT stopped AND host <> '' AND $2 LIKE '% ' || host || ' %'
			AND (lanes.node IN ('', $3) OR NOT pinned AND NOT EXISTS (
				SELECT 1 FROM nodes WHERE nodes.name = lanes.node AND alive_until > $1 AND nodes.hosts LIKE '%"' || a.host || '"%'))) = 1
		ORDER BY (SELECT MIN(check_since) `+waiting+`)`, tx.LastBeat(), words(hosts), node)
	if !ok {
		return lane, Schedule{}, false
	}
	s, ok := find[Schedule](tx, "WHERE account = $1 AND check_since <> 0 ORDER BY check_since, name LIMIT 1", lane.Name)
	return lane, s, ok
}

// SaveSchedule adds or rewrites a schedule.
func (tx *Tx) SaveSchedule(s *Schedule) {
	upsert(tx, s, 1)
	if tx.Signal(Schedules); !s.CheckSince.IsZero() {
		tx.Signal(Work)
	}
}

// DeleteSchedule removes a schedule. The mail that it sent stays.
func (tx *Tx) DeleteSchedule(name string) {
	tx.exec("DELETE FROM schedules WHERE name = $1", name)
	tx.Signal(Schedules)
}

// SchedulesFor names the schedules that mail an account.
func (tx *Tx) SchedulesFor(account string) []string {
	return values[string](tx, "SELECT name FROM schedules WHERE account = $1 ORDER BY name", account)
}
