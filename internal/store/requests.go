package store

import "time"

// Outcome is how a request was closed.
type Outcome string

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
func (o Outcome) Succeeded() bool { return o == Answered || o == NoReply }

// Lineage is what a request inherits from the one that caused it.
type Lineage struct {
	// Root is shared by all the work that grows from one person's mail.
	Root string
	// Origin is the address of the person or bridge at the root.
	Origin string
	// Outsider is Origin, if that is an outside sender other than the operator.
	Outsider string
	// Hops counts the agents that the work has passed.
	Hops int
}

// Request is a mail that an agent is to act on.
type Request struct {
	ID      int64
	Account string
	Mail    int64
	Thread  int64
	// Asker is the sender's address, and AnswerTo where the answer goes.
	Asker    string
	AnswerTo string
	// Parent is the request that the asker was working on.
	Parent int64
	Lineage
	// Counted requests were caused by an agent, and count against budgets.
	Counted bool
	// Owed requests get an answer.
	Owed bool
	// Holds keeps Parent open while this request is.
	Holds bool
	// Noted records that the asker has had a progress note.
	Noted bool
	// MergedInto is the later request of the same burst that closes this one.
	MergedInto int64
	// OutputSchema is the JSON Schema that the answer must fit, if any.
	OutputSchema string

	Outcome Outcome
	// Answer is the mail that closed the request, if one did.
	Answer   int64
	OpenedAt time.Time
	ClosedAt time.Time
}

func (*Request) table() string { return "requests" }

func (r *Request) columns() []column {
	return []column{
		{"id", &r.ID}, {"account", &r.Account}, {"mail", &r.Mail}, {"thread", &r.Thread}, {"asker", &r.Asker},
		{"answer_to", &r.AnswerTo}, {"parent", &r.Parent}, {"root", &r.Root}, {"origin", &r.Origin},
		{"outsider", &r.Outsider}, {"hops", &r.Hops}, {"counted", &r.Counted}, {"owed", &r.Owed},
		{"holds", &r.Holds}, {"noted", &r.Noted}, {"merged_into", &r.MergedInto}, {"output_schema", &r.OutputSchema},
		{"outcome", &r.Outcome}, {"answer", &r.Answer}, {"opened_at", &r.OpenedAt}, {"closed_at", &r.ClosedAt},
	}
}

// AddRequest opens a request and sets its id.
func (tx *Tx) AddRequest(r *Request) {
	r.OpenedAt = tx.now
	insert(tx, r)
}

// SaveRequest rewrites a request.
func (tx *Tx) SaveRequest(r *Request) {
	update(tx, r, "account", "mail", "thread", "answer_to", "root", "opened_at")
	tx.Signal(Requests)
	if r.Parent != 0 { // the other answers to its parent may now be ready
		tx.Signal(Work)
	}
}

// Request finds a request by its id.
func (tx *Tx) Request(id int64) (Request, bool) { return lookUp[Request](tx, id, "WHERE id = $1") }

// RequestOpenedBy finds the request that a mail made of an account.
func (tx *Tx) RequestOpenedBy(mail int64, account string) (Request, bool) {
	return find[Request](tx, "WHERE mail = $1 AND account = $2", mail, account)
}

// SubRequests lists the requests made on behalf of one, oldest first.
func (tx *Tx) SubRequests(parent int64) []Request {
	return list[Request](tx, "WHERE parent = $1 AND parent <> 0 ORDER BY id", parent)
}

// Merged lists the requests that close together with one.
func (tx *Tx) Merged(into int64) []Request {
	return list[Request](tx, "WHERE merged_into = $1 AND merged_into <> 0 ORDER BY id", into)
}

// Merge makes a later request of a burst stand for an earlier one: it takes
// over that one's sub-requests, answers and sent mail, and closes it.
func (tx *Tx) Merge(earlier, into int64) {
	tx.exec("UPDATE requests SET merged_into = $2 WHERE id = $1 OR (merged_into = $1 AND merged_into <> 0)", earlier, into)
	tx.exec("UPDATE requests SET parent = $2 WHERE parent = $1 AND parent <> 0", earlier, into)
	tx.exec("UPDATE deliveries SET request = $2 WHERE request = $1 AND request <> 0", earlier, into)
	tx.exec("UPDATE mails SET request = $2 WHERE request = $1 AND request <> 0", earlier, into)
}

// OpenRequests lists an account's open requests, oldest first.
func (tx *Tx) OpenRequests(account string) []Request {
	return list[Request](tx, "WHERE account = $1 AND outcome = '' ORDER BY id", account)
}

// Overdue lists the open requests that have held their parent open since before a time.
func (tx *Tx) Overdue(before time.Time) []Request {
	return list[Request](tx, "WHERE outcome = '' AND holds AND opened_at < $1", before)
}

// CountedInThread counts an agent's agent-caused requests in a thread since a time.
func (tx *Tx) CountedInThread(account string, thread int64, since time.Time) int {
	return value[int](tx, "SELECT COUNT(*) FROM requests WHERE thread = $1 AND account = $2 AND counted AND opened_at >= $3", thread, account, since)
}

// CountedFromRoot counts the agent-caused requests that have grown from one root.
func (tx *Tx) CountedFromRoot(root string) int {
	return value[int](tx, "SELECT COUNT(*) FROM requests WHERE root = $1 AND counted", root)
}

// AnswersDue counts the answers that an address has had or is due for the
// requests made since a time. Those that wait for the operator are not due.
func (tx *Tx) AnswersDue(address string, since time.Time) int {
	return value[int](tx, `SELECT COUNT(*) FROM requests r JOIN deliveries d ON d.mail = r.mail AND d.account = r.account
		WHERE r.answer_to = $1 AND r.opened_at >= $2 AND r.merged_into = 0 AND NOT d.hidden`, address, since)
}
