package store

import "slices"

// plain is the mail of a request that stands alone, as most do. It is the
// request's only delivery, and its turn's. The request has no sub-request, block
// or merged request, its thread has no grant and no other mail pending in the
// lane, and no host waits.
//
// The rules of a turn ask about each of those, some several times. One query
// loads all that they need, and the answers then come from the cache. If the
// request is not plain, it loads nothing, and each question is a query.
type plain struct {
	Item
	// next is set if the mail is the oldest that is ready in its lane.
	next bool
}

// plainTables are those in which a change may make a request no longer plain.
var plainTables = []string{"requests", "deliveries", "mails", "blocks", "host_waits"}

func (tx *Tx) isPlain(request int64) bool {
	return request != 0 && request == tx.cache.plain.Request && tx.err == nil
}

func (tx *Tx) anyPlain() bool { return tx.isPlain(tx.cache.plain.Request) }

// plainIfPending lists the plain request's mail, if it is pending.
func (tx *Tx) plainIfPending() []Item {
	if tx.cache.plain.Wake != Pending {
		return nil
	}
	return []Item{tx.cache.plain.Item}
}

// plainRows are those that the rules read about a plain request.
type plainRows struct {
	item            Item
	request         Request
	thread          Thread
	account, sender Account
}

func (*plainRows) table() string {
	return `deliveries JOIN mails ON mails.id = deliveries.mail JOIN requests ON requests.id = deliveries.request
		JOIN threads ON threads.id = mails.thread JOIN accounts ON accounts.name = deliveries.account
		JOIN accounts senders ON senders.name = COALESCE(NULLIF(mails.account, ''), '` + Operator + `')`
}

func (p *plainRows) columns() []column {
	return slices.Concat(p.item.columns(), qualified(&p.request), qualified(&p.thread), qualified(&p.account), qualifiedAs("senders", &p.sender))
}

// isPlain is the condition on plainRows. PostgreSQL would turn each NOT EXISTS into a join.
const isPlain = `requests.mail = mails.id AND requests.account = deliveries.account AND COALESCE(
	(SELECT 1 FROM deliveries d WHERE d.request = requests.id AND d.request <> 0 AND d.id <> deliveries.id LIMIT 1),
	(SELECT 1 FROM deliveries d WHERE d.turn = deliveries.turn AND d.turn <> 0 AND deliveries.turn <> 0 AND d.id <> deliveries.id LIMIT 1),
	(SELECT 1 FROM requests r WHERE r.parent = requests.id AND r.parent <> 0 LIMIT 1),
	(SELECT 1 FROM requests r WHERE r.merged_into = requests.id AND r.merged_into <> 0 LIMIT 1),
	(SELECT 1 FROM blocks WHERE request = requests.id LIMIT 1),
	(SELECT 1 FROM blocks WHERE thread = threads.id AND state = 'granted' LIMIT 1),
	(SELECT 1 FROM mails m WHERE m.thread = threads.id AND m.id <> mails.id
		AND (SELECT wake FROM deliveries d WHERE d.mail = m.id AND d.account = deliveries.account) = 'pending' LIMIT 1),
	(SELECT 1 FROM host_waits LIMIT 1)) IS NULL`

func (p *plainRows) addTo(c *cache) {
	c.plain = plain{Item: p.item}
	c.add(p.item.Mail.ID, &p.item.Mail)
	c.add(p.request.ID, &p.request)
	c.add(p.thread.ID, &p.thread)
	c.add(p.account.Name, &p.account)
	c.add(p.sender.Name, &p.sender)
}

// LoadNext loads what the start of a lane's next turn reads, if its request is plain. It only saves queries.
func (tx *Tx) LoadNext(lane string) {
	const next = "(SELECT id FROM deliveries WHERE deliveries.lane = $2 AND " + ready + " ORDER BY id LIMIT 1)"
	if rows, ok := find[plainRows](tx, "WHERE deliveries.id = "+next+" AND "+isPlain, tx.now, lane); ok {
		rows.addTo(&tx.cache)
		tx.cache.plain.next = true
	}
}

// turnRows are plainRows with the turn that has the mail, and its session.
type turnRows struct {
	plainRows
	turn    Turn
	session Session
}

func (*turnRows) table() string {
	return new(plainRows).table() + ` JOIN turns ON turns.id = deliveries.turn
		JOIN sessions ON sessions.lane = turns.lane AND sessions.session_id = turns.session_id`
}

func (t *turnRows) columns() []column {
	return slices.Concat(t.plainRows.columns(), qualified(&t.turn), qualified(&t.session))
}

// LoadTurn loads what the end of a turn reads, if its request is plain. It only saves queries.
func (tx *Tx) LoadTurn(id int64) {
	if found := list[turnRows](tx, "WHERE deliveries.turn = $1 AND deliveries.turn <> 0 AND "+isPlain, id); len(found) == 1 {
		rows := &found[0]
		rows.addTo(&tx.cache)
		tx.cache.add(id, &rows.turn)
		tx.cache.add(id, &rows.session)
	}
}
