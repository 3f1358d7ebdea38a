package store

import (
	"slices"
	"strings"
	"time"
)

// ready picks the deliveries that a turn could take at the time $1. An answer
// waits for the other answers that its request is owed, and any mail for the
// backoff of another in its thread, with which it might share a turn.
// Without the CAST, SQLite compiles the query again for each time, to see whether an index fits.
const ready = `deliveries.wake = 'pending' AND deliveries.not_before <= $1
	AND NOT (deliveries.answer AND EXISTS (
		SELECT 1 FROM requests sub WHERE sub.parent = deliveries.request AND sub.parent <> 0 AND sub.reply = 'awaited' AND sub.closed_at = 0))
	AND (SELECT 1 FROM deliveries e WHERE e.lane = deliveries.lane AND e.wake = 'pending' AND e.turn <> 0 AND e.not_before > CAST($1 AS BIGINT)
		AND (SELECT thread FROM mails m WHERE m.id = e.mail) = (SELECT thread FROM mails m WHERE m.id = deliveries.mail) LIMIT 1) IS NULL`

// Claimant is a node that looks for work.
type Claimant struct {
	Node string
	// Hosts are those that can run a turn there now.
	Hosts []string
	// Bridges are those whose session may be continued there now.
	Bridges []string
	// Limited are the accounts whose model is at a usage limit there, or whose tokens are spent.
	Limited []string
	// NoThreads spares the search for a thread's lane.
	NoThreads bool
}

// idle picks the lanes that no turn holds.
const idle = "NOT EXISTS (SELECT 1 FROM leases WHERE leases.lane = lanes.name)"

// Outlook says where a claim need not look, and when to look again.
type Outlook struct {
	// Queued counts the idle lanes that have pending mail, up to a limit, and Threads is set if a thread's lane has any.
	Queued  int
	Threads bool
	// Chores is set if there is a queued command or any branch, Checks if a schedule's command is due, and Waits if any host waits.
	Chores, Checks, Waits bool
	Paused                bool
	// Joined is when the daemon that has the node's name started.
	Joined time.Time
	// Due is when delayed mail or a waiting host next becomes ready; zero if nothing waits.
	Due time.Time
}

// Outlook reads what every claim of a node begins with.
func (tx *Tx) Outlook(node string, limit int) (o Outlook) {
	tx.scan([]any{&o.Queued, &o.Threads, &o.Chores, &o.Checks, &o.Waits, &o.Paused, &o.Joined, &o.Due}, `SELECT
		(SELECT COUNT(*) FROM (SELECT 1 FROM lanes WHERE queued AND `+idle+` LIMIT $3) AS few),
		EXISTS (SELECT 1 FROM lanes WHERE queued AND thread <> 0),
		EXISTS (SELECT 1 FROM requests WHERE `+queuedCommand+`) OR EXISTS (SELECT 1 FROM branches),
		EXISTS (SELECT 1 FROM schedules WHERE check_since <> 0),
		EXISTS (SELECT 1 FROM host_waits),
		EXISTS (SELECT 1 FROM settings WHERE name = 'paused' AND value = 'true'),
		(SELECT started_at FROM nodes WHERE name = $2),
		(SELECT MIN(due) FROM (
			SELECT MIN(not_before) AS due FROM deliveries WHERE wake = 'pending' AND not_before > 0 AND not_before > $1
			UNION ALL SELECT MIN(retry_at) FROM host_waits WHERE node = $2 AND retry_at > $1) AS dues)`, tx.now, node, max(limit, 0))
	return o
}

// QueuedAccounts lists a host's accounts that have pending mail.
func (tx *Tx) QueuedAccounts(host string) []Account {
	return list[Account](tx, "WHERE name IN (SELECT account FROM lanes WHERE queued) AND host = $1", host)
}

// runnable picks the idle lanes with ready mail that a Claimant may take. A lane stays
// with its node while that is alive and runs its host, and for good if it is pinned.
// PostgreSQL would turn an EXISTS here into a join that reads the whole queue.
const runnable = `queued AND ` + idle + `
	AND (SELECT 1 FROM accounts a WHERE a.name = lanes.account AND NOT stopped AND host <> '' AND $3 LIKE '% ' || host || ' %'
		AND $6 NOT LIKE '% ' || REPLACE(a.name, '_', '!_') || ' %' ESCAPE '!'
		AND (kind = 'bridge' AND $4 LIKE '% ' || a.name || ' %' OR kind = 'agent' AND (lanes.node IN ('', $2) OR NOT pinned AND NOT EXISTS (
			SELECT 1 FROM nodes WHERE nodes.name = lanes.node AND alive_until > (SELECT CAST(value AS BIGINT) FROM settings WHERE name = $5)
			AND nodes.hosts LIKE '%"' || a.host || '"%')))) = 1
	AND (SELECT 1 FROM deliveries WHERE deliveries.lane = lanes.name AND ` + ready + ` LIMIT 1) = 1`

// threadsAtWork counts the models that a lane's account runs, less those that wait in a call for another.
const threadsAtWork = `(SELECT COUNT(*) FROM leases WHERE (SELECT 1 FROM turns t
	WHERE t.id = leases.turn AND t.account = lanes.account AND t.host <> '' AND NOT t.by_hand AND t.waiting_on = '') = 1)`

// ThreadsAtWork is what counts against an account's limit of parallel threads.
func (tx *Tx) ThreadsAtWork(account string) int {
	return value[int](tx, "SELECT "+threadsAtWork+" FROM lanes WHERE name = $1", account)
}

// NextLanes gives the lanes whose turns are next: at most limit, and none only if
// no lane is ready. Agents share the slots fairly: first comes the one that runs
// the fewest turns, and then the one that has gone longest without a turn. An
// agent's threads go in the order of their mail.
//
// In a WriteIn it locks the lanes' accounts. It skips those that another write has.
func (tx *Tx) NextLanes(c Claimant, limit int) []Lane {
	for {
		lanes := tx.fairestLanes(c, limit)
		switch unlocked := slices.IndexFunc(lanes, func(l Lane) bool { return !tx.holds(accountLock(l.Account)) }); {
		case unlocked < 0:
			return lanes
		case unlocked > 0:
			return lanes[:unlocked]
		}
		// Another node may claim a lane just before its lock is taken, so they are then chosen again.
		var wanted []lock
		for _, l := range lanes {
			wanted = append(wanted, accountLock(l.Account))
		}
		tx.take(wanted, false)
		for _, l := range lanes {
			if !tx.holds(accountLock(l.Account)) {
				tx.skipped = append(tx.skipped, l.Account)
			}
		}
	}
}

// SkippedAccounts lists the accounts that NextLanes has found locked. Whoever has them may send no signal.
func (tx *Tx) SkippedAccounts() []string { return tx.skipped }

// fairestLanes gives only one where threads wait, since each turn that starts then changes the order.
func (tx *Tx) fairestLanes(c Claimant, limit int) []Lane {
	if !c.NoThreads {
		limit = 1
	}
	args := []any{tx.now, c.Node, words(c.Hosts), words(c.Bridges), lastBeat, words(slices.Concat(c.Limited, tx.skipped)), limit}
	own := list[Lane](tx, "WHERE thread + 0 = 0 AND "+runnable+" ORDER BY last_turn_at LIMIT $7", args...)
	if c.NoThreads {
		return own
	}
	threads := list[Lane](tx, `WHERE thread <> 0 AND `+runnable+`
		AND `+threadsAtWork+` < (SELECT parallel FROM lanes own WHERE own.name = lanes.account)
		ORDER BY `+threadsAtWork+`, (SELECT last_turn_at FROM lanes own WHERE own.name = lanes.account),
			(SELECT MIN(id) FROM deliveries WHERE lane = lanes.name AND wake = 'pending') LIMIT $7`, args...)
	if len(threads) == 0 || len(own) > 0 &&
		value[bool](tx, "SELECT last_turn_at >= $2 OR "+threadsAtWork+" > 0 FROM lanes WHERE name = $1", threads[0].Account, own[0].LastTurnAt) {
		return own
	}
	return threads
}

// lockIdleLane gives the first lane that a query picks. Such claims are rare, so they have the store to themselves.
func (tx *Tx) lockIdleLane(query string, args ...any) (Lane, bool) {
	lane, ok := find[Lane](tx, query+" LIMIT 1", args...)
	if ok {
		tx.Exclusive()
	}
	return lane, ok && tx.err == nil
}

// words writes a list of names so that LIKE can look for one.
func words(names []string) string { return " " + strings.Join(names, " ") + " " }

// OldestReady gives the mail that a lane's next turn starts from.
func (tx *Tx) OldestReady(lane string) (Item, bool) {
	if p := tx.cache.plain; tx.anyPlain() && p.next && lane == p.Lane {
		return p.Item, true
	}
	return find[Item](tx, "WHERE deliveries.lane = $2 AND "+ready+" ORDER BY deliveries.id LIMIT 1", tx.now, lane)
}

// PendingInThread lists a lane's pending mail in one thread, oldest first.
func (tx *Tx) PendingInThread(lane Lane, thread int64, limit int) []Item {
	if p := tx.cache.plain; tx.anyPlain() && lane.Name == p.Lane && thread == p.Mail.Thread {
		return tx.plainIfPending()
	}
	return list[Item](tx, `WHERE mails.thread = $3 AND deliveries.wake = 'pending'
		AND deliveries.id = (SELECT id FROM deliveries d WHERE d.mail = mails.id AND d.account = $1 AND d.lane || '' = $2)
		ORDER BY mails.id LIMIT $4`, lane.Account, lane.Name, thread, limit)
}

// Holdable lists a lane's first queued requests that a budget may still hold:
// the operator has not released them, and no answer has come for them.
// begunBy, unless it is empty, keeps to one person's.
func (tx *Tx) Holdable(lane, begunBy string, limit int) []int64 {
	return slices.Compact(values[int64](tx, `SELECT d.request FROM deliveries d WHERE d.lane = $1 AND d.wake = 'pending'
		AND (SELECT state FROM requests WHERE id = d.request
			AND $3 IN ('', COALESCE(NULLIF(person, ''), NULLIF(outsider, ''), 'operator'))) = 'queued'
		AND NOT EXISTS (SELECT 1 FROM deliveries e WHERE e.request = d.request AND e.request <> 0 AND (e.released OR e.answer))
		ORDER BY d.id LIMIT $2`, lane, limit, begunBy))
}

// Backlog is one account's pending mail.
type Backlog struct {
	Account string
	Count   int
	Oldest  time.Time
}

// backlogs groups by an expression, or SQLite would read every delivery in the order of its account.
const backlogs = `SELECT d.account || '', COUNT(*), MIN(m.stored_at) FROM deliveries d JOIN mails m ON m.id = d.mail
	WHERE d.wake = 'pending' GROUP BY 1 ORDER BY 1`

// Backlogs lists the accounts that have pending mail.
func (tx *Tx) Backlogs() []Backlog {
	return query(tx, func(b *Backlog) []any { return []any{&b.Account, &b.Count, &b.Oldest} }, backlogs)
}
