package store

import (
	"errors"
	"slices"
	"strconv"
)

// Check is one invariant, and what breaks it.
type Check struct {
	Name string `json:"name"`
	OK   bool   `json:"ok"`
	// Faults name the first rows that break it.
	Faults []string `json:"faults,omitempty"`
}

// maxFaults bounds the rows that one check names.
const maxFaults = 10

// invariants hold after every commit. Each query gives the rows that break one.
var invariants = []struct{ name, noun, faults string }{
	{"every mail has its bytes", "mail",
		`SELECT id FROM mails LEFT JOIN bodies b ON b.mail = id WHERE b.mail IS NULL OR size <> LENGTH(raw) +
		(SELECT COALESCE(SUM(LENGTH(data)), 0) FROM pieces JOIN body_bulks USING (bulk) WHERE body_bulks.mail = b.mail)`},
	{"every mail's thread, turn and request exist", "mail",
		"SELECT id FROM mails x WHERE " + missing("thread", "threads") + " OR " + missing("turn", "turns") + " OR " + missing("request", "requests")},
	{"every delivery's turn and request exist", "delivery",
		"SELECT id FROM deliveries x WHERE " + missing("turn", "turns") + " OR " + missing("request", "requests")},
	{"every request's thread, parent and answer exist", "request",
		"SELECT id FROM requests x WHERE " + missing("thread", "threads") + " OR " + missing("parent", "requests") +
			" OR " + missing("merged_into", "requests") + " OR " + missing("answer", "mails")},
	{"no folder will hand out a uid again", "folder",
		"SELECT id FROM folders WHERE next_uid <= (SELECT MAX(uid) FROM copies WHERE folder = folders.id)"},
	{"every delivery has a wake state and a reason", "delivery",
		"SELECT id FROM deliveries WHERE wake NOT IN ('pending', 'running', 'done', 'held', 'skipped', 'failed') OR reason = ''"},
	{"the queue holds exactly the lanes with pending mail", "lane",
		"SELECT name FROM lanes WHERE queued <> EXISTS (SELECT 1 FROM deliveries WHERE lane = name AND wake = 'pending')"},
	{"pending mail waits in a lane of its account", "delivery",
		"SELECT id FROM deliveries d WHERE wake = 'pending' AND NOT EXISTS (SELECT 1 FROM lanes l WHERE l.name = d.lane AND l.account = d.account)"},
	{"running mail is in a running turn of its lane", "delivery", `
		SELECT id FROM deliveries d WHERE wake = 'running'
		AND NOT EXISTS (SELECT 1 FROM turns t WHERE t.id = d.turn AND t.lane = d.lane AND t.state = 'running')`},
	{"a running turn holds its lane, and any other has ended", "turn",
		"SELECT id FROM turns WHERE (state = 'running' AND id NOT IN (SELECT turn FROM leases)) OR (state = 'running') <> (ended_at = 0)"},
	{"no two turns of a lane overlap", "turn", `
		SELECT id FROM (SELECT id, started_at, LAG(ended_at) OVER (PARTITION BY lane ORDER BY id) AS before FROM turns) AS t
		WHERE before = 0 OR before > started_at`},
	{"every open request has mail to run or an answer to wait for", "request", `
		SELECT id FROM requests r WHERE closed_at = 0 AND merged_into = 0
		AND NOT EXISTS (SELECT 1 FROM deliveries d WHERE d.request = r.id AND d.request <> 0 AND d.wake IN ('pending', 'running', 'held'))
		AND NOT EXISTS (SELECT 1 FROM requests sub WHERE sub.parent = r.id AND sub.parent <> 0 AND sub.reply = 'awaited' AND sub.closed_at = 0)
		AND NOT ` + hasOpenBlock},
	{"every request's state agrees with its mail", "request", `
		SELECT id FROM requests r WHERE NOT CASE state
			WHEN 'held' THEN ` + hasMail("held") + ` WHEN 'queued' THEN ` + hasMail("pending") + ` WHEN 'running' THEN ` + hasMail("running") + `
			WHEN 'blocked' THEN closed_at = 0 AND NOT ` + hasMail("running") + ` AND ` + hasOpenBlock + `
			WHEN 'waiting' THEN closed_at = 0 AND NOT ` + hasMail("running") + ` WHEN 'merged' THEN closed_at = 0 AND merged_into <> 0 ELSE closed_at <> 0 END`},
	{"held mail has one open decision", "mail", `
		SELECT mail FROM deliveries d WHERE wake = 'held'
			AND (SELECT COUNT(*) FROM decisions x WHERE x.delivery = d.id AND x.delivery <> 0 AND x.state = 'open') <> 1
		UNION SELECT mail FROM outgoing o WHERE state = 'held'
			AND (SELECT COUNT(*) FROM decisions x WHERE x.outgoing = o.id AND x.outgoing <> 0 AND x.state = 'open') <> 1`},
	{"the mail of an open decision is held", "decision", `
		SELECT id FROM decisions x WHERE state = 'open'
		AND (delivery <> 0 AND NOT EXISTS (SELECT 1 FROM deliveries d WHERE d.id = x.delivery AND d.wake = 'held')
			OR x.outgoing <> 0 AND NOT EXISTS (SELECT 1 FROM outgoing o WHERE o.id = x.outgoing AND o.state = 'held'))`},
	{"every thread's lane has a branch", "lane",
		"SELECT name FROM lanes WHERE (thread <> 0) <> EXISTS (SELECT 1 FROM branches WHERE lane = lanes.name)"},
	{"unreported work on a branch is for a request of its lane", "lane",
		"SELECT lane FROM branches b WHERE request <> 0 AND NOT EXISTS (SELECT 1 FROM requests r WHERE r.id = b.request AND r.lane = b.lane)"},
	{"an improvement is for a request of its lane", "lane",
		"SELECT lane FROM improvements i WHERE NOT EXISTS (SELECT 1 FROM requests r WHERE r.id = i.request AND r.lane = i.lane)"},
	{"no model has been given a command", "turn",
		"SELECT t.id FROM turns t JOIN requests r ON r.id = t.request WHERE r.command <> '' AND t.host <> ''"},
	{"a person is asked only for open work, by a mail or an open decision", "block", `
		SELECT b.id FROM blocks b LEFT JOIN requests r ON r.id = b.request
		WHERE b.state = 'draft' AND COALESCE(r.state, '') <> 'running' OR b.state = 'open' AND (COALESCE(r.closed_at, 1) <> 0 OR r.state = 'waiting'
			OR b.mail = 0 AND NOT EXISTS (SELECT 1 FROM decisions x WHERE x.id = b.decision AND x.state = 'open'))`},
	{"an open decision on access has work that waits for it", "decision", `
		SELECT id FROM decisions x WHERE state = 'open' AND kind = 'access'
		AND NOT EXISTS (SELECT 1 FROM blocks b WHERE b.decision = x.id AND b.decision <> 0 AND b.state = 'open')`},
	{"no grant outlasts its thread's work", "block",
		"SELECT id FROM blocks b WHERE state = 'granted' AND NOT EXISTS (SELECT 1 FROM requests r WHERE r.thread = b.thread AND r.closed_at = 0)"},
	{"a trigger is due exactly while events wait for it", "trigger",
		"SELECT name FROM triggers WHERE (next_at <> 0) <> EXISTS (SELECT 1 FROM trigger_events WHERE trigger_name = name)"},
	{"every notebook has its owner", "entry", "SELECT id FROM notebook_entries WHERE " + ownerIsGone},
	{"an open decision on a plan has a team that waits for it", "decision", `
		SELECT id FROM decisions x WHERE state = 'open' AND kind = 'plan' AND NOT EXISTS (
			SELECT 1 FROM team_tasks k JOIN teams t ON t.name = k.team WHERE k.member = x.account AND k.state = 'blocked' AND t.state = 'running')`},
	{"merged requests close together", "request",
		"SELECT r.id FROM requests r JOIN requests head ON head.id = r.merged_into WHERE r.closed_at = 0 AND head.closed_at <> 0"},
	{"no answered mail is waiting to run again", "delivery", `
		SELECT d.id FROM deliveries d JOIN requests r ON r.mail = d.mail AND r.account = d.account
		WHERE d.wake IN ('pending', 'running') AND r.state IN ('answered', 'no-reply')`},
	{"no turn has answered a mail twice", "turn", `
		SELECT m.turn FROM mails m JOIN turns t ON t.id = m.turn JOIN requests r ON r.id = t.request JOIN mails asked ON asked.id = r.mail
		WHERE m.kind = 'answer' AND m.in_reply_to = asked.message_id GROUP BY m.turn, m.to_list HAVING COUNT(*) > 1`},
}

// hasOpenBlock is the condition that the request r waits for a person.
const hasOpenBlock = "EXISTS (SELECT 1 FROM blocks b WHERE b.request = r.id AND b.state = 'open')"

// hasMail is the condition that the request r has mail in a wake state.
func hasMail(wake Wake) string {
	return "EXISTS (SELECT 1 FROM deliveries d WHERE d.request = r.id AND d.request <> 0 AND d.wake = '" + string(wake) + "')"
}

// missing is the condition that a column of x names a row that a table lacks.
func missing(column, table string) string {
	return "(x." + column + " <> 0 AND NOT EXISTS (SELECT 1 FROM " + table + " WHERE id = x." + column + "))"
}

// Verify checks the store's invariants.
func (tx *Tx) Verify() ([]Check, error) {
	applied, tables, err := tx.schema()
	if err != nil {
		return nil, err
	}
	if !slices.Equal(applied, knownMigrations()) {
		return nil, errors.New("the store is from an older version: start the daemon, which upgrades it, and then verify it")
	}
	checks := tx.check(tables)
	return checks, tx.err
}

func (tx *Tx) check(tables []layout) []Check {
	files := newCheck("the database's files are sound", tx.engine.damage(tx))
	if !files.OK {
		return []Check{files} // nothing that is read from them would mean much
	}
	var behind []string
	for _, t := range tables {
		if t.generated && value[int64](tx, "SELECT COALESCE(MAX(id), 0) FROM "+t.name) > tx.engine.lastID(tx, t.name) {
			behind = append(behind, "table "+t.name)
		}
	}
	return append([]Check{files, newCheck("no table will hand out an id again", behind)}, tx.VerifyRows()...)
}

// VerifyRows is the part of Verify that checks how the rows fit together.
func (tx *Tx) VerifyRows() (checks []Check) {
	for _, rule := range invariants {
		faults := values[string](tx, rule.faults+" ORDER BY 1 LIMIT "+strconv.Itoa(maxFaults))
		for i := range faults {
			faults[i] = rule.noun + " " + faults[i]
		}
		checks = append(checks, newCheck(rule.name, faults))
	}
	return checks
}

func newCheck(name string, faults []string) Check {
	return Check{name, len(faults) == 0, faults[:min(len(faults), maxFaults)]}
}

// Broken keeps the checks that failed.
func Broken(checks []Check) []Check {
	return slices.DeleteFunc(slices.Clone(checks), func(c Check) bool { return c.OK })
}
