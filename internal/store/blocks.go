package store

import (
	"fmt"
	"strings"
)

// BlockKind says what an agent has asked a person for.
type BlockKind string

// The kinds of block.
const (
	QuestionBlock BlockKind = "question"
	AccessBlock   BlockKind = "access"
)

// BlockState is where a block stands.
type BlockState string

// The states of a block.
const (
	// BlockDraft is asked by a turn that still runs. Nobody hears of it unless that turn succeeds.
	BlockDraft BlockState = "draft"
	// BlockOvertaken is a draft after which a reply has joined the turn, and may have settled it.
	BlockOvertaken BlockState = "overtaken"
	BlockOpen      BlockState = "open"
	// BlockGranted is access that holds now.
	BlockGranted BlockState = "granted"
	BlockRefused BlockState = "refused"
	// BlockEnded is a question that was answered or withdrawn, or a grant that no longer holds.
	BlockEnded BlockState = "ended"
)

// Access is what a sandbox may reach beyond its account's settings.
type Access struct {
	Network  bool     `json:"network,omitempty"`
	Domains  []string `json:"domains,omitempty"`
	Writable []string `json:"writable,omitempty"`
}

// String lists the access in one line, which is empty if there is none.
func (a Access) String() string {
	var parts []string
	if a.Network {
		parts = append(parts, "the whole network")
	}
	if len(a.Domains) > 0 {
		parts = append(parts, "connections to "+strings.Join(a.Domains, ", "))
	}
	for _, path := range a.Writable {
		parts = append(parts, fmt.Sprintf("writing in %q", path))
	}
	return strings.Join(parts, "; ")
}

// Block is something that an agent needs of a person before it can go on with a request.
type Block struct {
	ID   int64
	Kind BlockKind
	// Account, Thread and Outsider are the request's. Only turns that share all three get a grant.
	Account  string
	Thread   int64
	Outsider string
	Request  int64
	// Text is the question, or the reason for Access.
	Text   string
	Access Access
	// Decision is the one on Access, and Mail the one that put the question.
	Decision, Mail int64
	State          BlockState
}

// Name is the id of an access block's decision, and so of its grant.
func (b Block) Name() string { return Decision{ID: b.Decision, Kind: AccessDecision}.Name() }

func (*Block) table() string { return "blocks" }

func (b *Block) columns() []column {
	return []column{
		{"id", &b.ID}, {"kind", &b.Kind}, {"account", &b.Account}, {"thread", &b.Thread}, {"outsider", &b.Outsider}, {"request", &b.Request},
		{"text", &b.Text}, {"access", asJSON{&b.Access}}, {"decision", &b.Decision}, {"mail", &b.Mail}, {"state", &b.State},
	}
}

// AddBlock stores a block and sets its id.
func (tx *Tx) AddBlock(b *Block) { insert(tx, b) }

// MoveBlock stores a block's new state. It fails tx unless the stored one is from.
func (tx *Tx) MoveBlock(b Block, from BlockState) {
	tx.guard(tx.exec("UPDATE blocks SET state = $3, decision = $4, mail = $5 WHERE id = $1 AND state = $2",
		b.ID, from, b.State, b.Decision, b.Mail), "block", b.ID, from)
	tx.Signal(Requests)
}

// DeleteDraftBlock forgets what a request's turn was about to ask.
func (tx *Tx) DeleteDraftBlock(request int64) {
	if tx.isPlain(request) {
		return
	}
	r, _ := tx.Request(request)
	tx.change(accountLock(r.Account), "DELETE FROM blocks WHERE request = $1 AND state IN ('draft', 'overtaken')", request)
}

// BlockOn finds what a request waits for, or will once its turn has ended.
func (tx *Tx) BlockOn(request int64) (Block, bool) {
	if tx.isPlain(request) {
		return Block{}, false
	}
	return find[Block](tx, "WHERE request = $1 AND state IN ('draft', 'open') ORDER BY id LIMIT 1", request)
}

// BlocksOf lists all that was ever asked for a request, oldest first.
func (tx *Tx) BlocksOf(request int64) []Block {
	if tx.isPlain(request) {
		return nil
	}
	return list[Block](tx, "WHERE request = $1 ORDER BY id", request)
}

// BlockDecidedBy finds the block that a decision is about.
func (tx *Tx) BlockDecidedBy(decision int64) (Block, bool) {
	return find[Block](tx, "WHERE decision = $1 AND decision <> 0", decision)
}

// OpenBlocks lists the blocks that wait for a person, oldest first.
func (tx *Tx) OpenBlocks() []Block { return list[Block](tx, "WHERE state = 'open' ORDER BY id") }

// QuestionsIn lists the open questions that were put in a thread, oldest first.
func (tx *Tx) QuestionsIn(thread int64) []Block {
	return list[Block](tx, "WHERE state = 'open' AND (SELECT m.thread FROM mails m WHERE m.id = blocks.mail) = $1 ORDER BY id", thread)
}

// Grants lists the access that holds in a thread or, for 0, anywhere, oldest first.
func (tx *Tx) Grants(thread int64) []Block {
	if tx.anyPlain() && thread == tx.cache.plain.Mail.Thread {
		return nil
	}
	if thread == 0 {
		return list[Block](tx, "WHERE state = 'granted' ORDER BY id")
	}
	return list[Block](tx, "WHERE state = 'granted' AND thread = $1 ORDER BY id", thread)
}

// HasWork reports whether a thread has an open request, other than held mail and commands.
func (tx *Tx) HasWork(thread int64) bool {
	return value[bool](tx, "SELECT EXISTS (SELECT 1 FROM requests WHERE thread = $1 AND closed_at = 0 AND state <> 'held' AND command = '')", thread)
}

// MakeAnswer turns a pending delivery into an answer for one of its account's requests.
func (tx *Tx) MakeAnswer(d Delivery, r Request) {
	tx.guard(tx.exec("UPDATE deliveries SET request = $2, lane = $3, answer = TRUE WHERE id = $1 AND wake = 'pending'",
		d.ID, r.ID, r.Lane), "delivery", d.ID, Pending)
	tx.requeue(d.Lane, Skipped)
	tx.requeue(r.Lane, Pending)
}
