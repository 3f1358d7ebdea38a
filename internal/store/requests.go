package store

import (
	"cmp"
	"time"
)

// RequestState is where a request stands. Package work has the ways between the states.
type RequestState string

// The states of an open request.
const (
	// RequestHeld waits for a person to let its mail through.
	RequestHeld    RequestState = "held"
	RequestQueued  RequestState = "queued"
	RequestRunning RequestState = "running"
	// RequestWaiting has had a turn, and waits for other agents' answers.
	RequestWaiting RequestState = "waiting"
	// RequestBlocked has had a turn, and waits for a person's reply or decision.
	RequestBlocked RequestState = "blocked"
	// RequestMerged is served by a later request of the same burst, and closes with it.
	RequestMerged RequestState = "merged"
)

// Outcome is the state of a closed request.
type Outcome = RequestState

// The outcomes. A request without one is StillOpen.
const (
	StillOpen Outcome = ""
	Answered  Outcome = "answered"
	NoReply   Outcome = "no-reply"
	GaveUp    Outcome = "failed"
	TimedOut  Outcome = "timeout"
	Stuck     Outcome = "stuck"
	Cancelled Outcome = "cancelled"
	Dropped   Outcome = "dropped"
)

// Succeeded reports whether the agent itself finished the work.
func (s RequestState) Succeeded() bool { return s == Answered || s == NoReply }

// Reply says what an asker expects.
type Reply string

// What an asker can expect.
const (
	ReplyUnwanted Reply = "unwanted"
	ReplyWanted   Reply = "wanted"
	// ReplyAwaited is wanted, and keeps the asker's own request open until it comes.
	ReplyAwaited Reply = "awaited"
)

// Lineage is what a request inherits from the one that caused it.
type Lineage struct {
	// Root is shared by all the work that grows from one person's mail.
	Root string
	// Origin is the address of the person or bridge at the root.
	Origin string
	// Person is the account of the person who began the work, if one did.
	Person string
	// Outsider is who began the work, unless an admin did: an outside sender's
	// address, or Person. Such work sees only that one's threads.
	Outsider string
	// Trigger names the one whose events began the work, if any did.
	Trigger string
	// Hops counts the agents that the work has passed.
	Hops int
	// Presence is where the person at the root is, if that is known.
	Presence Presence
}

// Presence says whether the operator would see mail in their local inbox.
type Presence string

const (
	// Away is for work that a schedule or outside mail began.
	Away Presence = "away"
	// Watching is for work whose answer a terminal waits for.
	Watching Presence = "watching"
)

// Request is a mail that an agent is to act on.
type Request struct {
	ID      int64
	Account string
	Lane    string
	Mail    int64
	Thread  int64
	// Asker is the sender's address, and AnswerTo where the answer goes.
	Asker    string
	AnswerTo string
	// Folder is the asker's, if that is an interactive session.
	Folder string
	// Parent is the request that the asker was working on.
	Parent int64
	Lineage
	// Counted requests were caused by an agent, and count against budgets.
	Counted bool
	Reply   Reply
	// Noted records that the asker has had a progress note.
	Noted bool
	// HostNoted records that a note has said that the host waits.
	HostNoted bool
	// MergedInto is the later request of the same burst that closes this one.
	MergedInto int64
	// OutputSchema is the JSON Schema that the answer must fit, if any.
	OutputSchema string
	// Command names the command by mail that the daemon answers in the agent's place.
	Command string
	// Commit is the one that a command is about or, without a command, one that
	// the agent is to merge into its branch.
	Commit string

	State RequestState
	// Answer is the mail that closed the request, if one did.
	Answer   int64
	OpenedAt time.Time
	ClosedAt time.Time
}

// Outcome is how the request was closed, or StillOpen.
func (r Request) Outcome() Outcome {
	if r.ClosedAt.IsZero() {
		return StillOpen
	}
	return r.State
}

// Owed reports whether the request gets an answer.
func (r Request) Owed() bool { return r.Reply == ReplyWanted || r.Reply == ReplyAwaited }

// Lead is the request whose turns serve this one: itself, unless it was merged.
func (r Request) Lead() int64 { return cmp.Or(r.MergedInto, r.ID) }

func (*Request) table() string { return "requests" }

func (r *Request) columns() []column {
	return []column{
		{"id", &r.ID}, {"account", &r.Account}, {"lane", &r.Lane}, {"mail", &r.Mail}, {"thread", &r.Thread}, {"asker", &r.Asker},
		{"answer_to", &r.AnswerTo}, {"folder", &r.Folder}, {"parent", &r.Parent}, {"root", &r.Root}, {"origin", &r.Origin},
		{"person", &r.Person}, {"outsider", &r.Outsider}, {"hops", &r.Hops}, {"presence", &r.Presence}, {"counted", &r.Counted}, {"reply", &r.Reply},
		{"noted", &r.Noted}, {"host_noted", &r.HostNoted}, {"merged_into", &r.MergedInto}, {"output_schema", &r.OutputSchema},
		{"command", &r.Command}, {"commit_id", &r.Commit}, {"trigger_name", &r.Trigger},
		{"state", &r.State}, {"answer", &r.Answer}, {"opened_at", &r.OpenedAt}, {"closed_at", &r.ClosedAt},
	}
}

// AddRequest opens a request and sets its id.
func (tx *Tx) AddRequest(r *Request) {
	r.OpenedAt = tx.now
	insert(tx, r)
	tx.cache.add(r.ID, new(*r))
}

// MoveRequest stores a request's new state. It fails tx unless the stored one is from.
func (tx *Tx) MoveRequest(r Request, from RequestState) {
	tx.changeOr(stale("request", r.ID, from), accountLock(r.Account),
		"UPDATE requests SET state = $3, answer = $4, closed_at = $5 WHERE id = $1 AND state = $2", r.ID, from, r.State, r.Answer, r.ClosedAt)
	if row := cached[Request](tx, r.ID); row != nil {
		row.State, row.Answer, row.ClosedAt = r.State, r.Answer, r.ClosedAt
	}
	if r.Outcome() == StillOpen {
		return
	}
	tx.need(threadLock(r.Thread))
	tx.Signal(Requests)
	if parent, ok := tx.Request(r.Parent); ok { // its other answers may now be ready
		if r.Reply == ReplyAwaited {
			tx.need(accountLock(parent.Account))
		}
		tx.Signal(Work)
	}
}

// SetReply changes what a request's asker expects.
func (tx *Tx) SetReply(request int64, reply Reply) {
	tx.exec("UPDATE requests SET reply = $2 WHERE id = $1", request, reply)
	tx.Signal(Requests)
	tx.Signal(Work)
}

// MarkNoted records that a request's asker has had a progress note.
func (tx *Tx) MarkNoted(request int64) {
	tx.exec("UPDATE requests SET noted = TRUE WHERE id = $1", request)
	tx.Signal(Requests)
}

// RaiseHops records that a request's work has passed through more agents than it knew.
func (tx *Tx) RaiseHops(request int64, hops int) {
	tx.exec("UPDATE requests SET hops = $2 WHERE id = $1 AND hops < $2", request, hops)
}

// Request finds a request by its id.
func (tx *Tx) Request(id int64) (Request, bool) { return lookUp[Request](tx, id, "WHERE id = $1") }

// RequestOpenedBy finds the request that a mail made of an account.
func (tx *Tx) RequestOpenedBy(mail int64, account string) (Request, bool) {
	if p := tx.cache.plain; tx.anyPlain() && mail == p.Mail.ID && account == p.Account {
		return tx.Request(p.Request)
	}
	return find[Request](tx, "WHERE mail = $1 AND account = $2", mail, account)
}

// SetBegunBy gives a request the Person and the Outsider of a lineage.
func (tx *Tx) SetBegunBy(request int64, l Lineage) {
	tx.exec("UPDATE requests SET person = $2, outsider = $3 WHERE id = $1", request, l.Person, l.Outsider)
}

// SubRequests lists the requests made on behalf of one, oldest first.
func (tx *Tx) SubRequests(parent int64) []Request {
	if tx.isPlain(parent) {
		return nil
	}
	return list[Request](tx, "WHERE parent = $1 AND parent <> 0 ORDER BY id", parent)
}

// Merged lists the requests that close together with one.
func (tx *Tx) Merged(into int64) []Request {
	if tx.isPlain(into) {
		return nil
	}
	return list[Request](tx, "WHERE merged_into = $1 AND merged_into <> 0 ORDER BY id", into)
}

// Merge makes a later request of a burst stand for an earlier one: it takes
// over that one's sub-requests, answers, blocks and sent mail.
func (tx *Tx) Merge(earlier, into int64) {
	tx.exec("UPDATE requests SET merged_into = $2 WHERE id = $1 OR (merged_into = $1 AND merged_into <> 0)", earlier, into)
	tx.exec("UPDATE requests SET parent = $2 WHERE parent = $1 AND parent <> 0", earlier, into)
	tx.exec("UPDATE deliveries SET request = $2 WHERE request = $1 AND request <> 0", earlier, into)
	tx.exec("UPDATE blocks SET request = $2 WHERE request = $1", earlier, into)
	tx.exec("UPDATE mails SET request = $2 WHERE request = $1 AND request <> 0", earlier, into)
}

// Unmerge takes a request, with the mail that opened it, out of its burst.
func (tx *Tx) Unmerge(r Request) {
	tx.exec("UPDATE requests SET merged_into = 0 WHERE id = $1", r.ID)
	tx.exec("UPDATE deliveries SET request = $1 WHERE mail = $2 AND account = $3", r.ID, r.Mail, r.Account)
}

// OpenRequests lists an account's first open requests, oldest first, less the merged ones.
func (tx *Tx) OpenRequests(account string, limit int) []Request {
	return list[Request](tx, "WHERE account = $1 AND closed_at = 0 AND state <> 'merged' ORDER BY id LIMIT $2", account, limit)
}

// HasOpenRequests reports whether an account has work to do.
func (tx *Tx) HasOpenRequests(account string) bool { return len(tx.OpenRequests(account, 1)) > 0 }

// Overdue lists the first open requests that their parents have awaited since before a time.
func (tx *Tx) Overdue(before time.Time, limit int) []Request {
	return list[Request](tx, "WHERE closed_at = 0 AND reply = 'awaited' AND opened_at < $1 ORDER BY opened_at LIMIT $2", before, limit)
}

// CountedInThread counts an agent's agent-caused requests in a thread since a time.
func (tx *Tx) CountedInThread(account string, thread int64, since time.Time) int {
	return tx.count("requests WHERE thread = $1 AND account = $2 AND counted AND opened_at >= $3", thread, account, since)
}

// CountedFromRoot counts the agent-caused requests that have grown from one root.
func (tx *Tx) CountedFromRoot(root string) int {
	tx.Exclusive() // they are in any thread, and of any agent
	return tx.count("requests WHERE root = $1 AND counted", root)
}

// AnswersDue counts the answers that an address has had or is due for the
// requests made since a time. Those that wait for the operator are not due.
func (tx *Tx) AnswersDue(address string, since time.Time) int {
	tx.Exclusive() // they are in any thread, and of any agent
	return tx.count(`requests r JOIN deliveries d ON d.mail = r.mail AND d.account = r.account
		WHERE r.answer_to = $1 AND r.opened_at >= $2 AND r.merged_into = 0 AND NOT d.hidden`, address, since)
}
