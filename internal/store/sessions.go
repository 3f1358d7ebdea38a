package store

import (
	"fmt"

	"agenticmail/hosts"
	"agenticmail/personas"
)

// Session is a host's conversation that a lane resumes.
type Session struct {
	Lane string
	// Scope tells a lane's sessions apart; empty for its main one.
	Scope string
	ID    string
	// Host, Node, Persona (a digest) and Workspace are what it was made with.
	Host      string
	Node      string
	Persona   string
	Workspace string
	Spent     hosts.Usage
	// Lost says why the session cannot be resumed; empty while it can.
	Lost string
}

func (*Session) table() string { return "sessions" }

func (s *Session) columns() []column {
	return []column{
		{"lane", &s.Lane}, {"scope", &s.Scope}, {"session_id", &s.ID}, {"host", &s.Host}, {"node", &s.Node},
		{"persona", &s.Persona}, {"workspace", &s.Workspace}, {"spent", asJSON{&s.Spent}}, {"lost", &s.Lost},
	}
}

// SessionScope tells a lane's sessions apart. Each person, outside sender and trigger
// has their own, except that the people in a thread with a branch share one.
// The scope of a person's session begins with their name.
func SessionScope(p personas.Persona, r Request, thread int64) string {
	scope := r.Outsider
	switch {
	case r.Person != "" && r.Lane != r.Account:
		scope = ""
	case r.Trigger != "":
		scope = TriggerOwner + r.Trigger
	case scope == "" && r.BegunBy() != Operator:
		scope = r.Person + " as an admin" // it has seen more than they may once they are none
	}
	if p.Session == personas.SessionPerThread {
		return fmt.Sprint(scope, " thread ", thread)
	}
	return scope
}

// Session finds a lane's session for a scope.
func (tx *Tx) Session(lane, scope string) (Session, bool) {
	return find[Session](tx, "WHERE lane = $1 AND scope = $2", lane, scope)
}

// SaveSession adds or replaces a session, and makes its node the lane's.
func (tx *Tx) SaveSession(s *Session) {
	if tx.PlaceLane(s.Lane, s.Node) {
		upsert(tx, s, 2)
	}
}

// LoseSessions makes an account's next turns start afresh, and records why.
func (tx *Tx) LoseSessions(account, why string) {
	tx.exec("UPDATE sessions SET lost = $1 WHERE lane IN (SELECT name FROM lanes WHERE account = $2)", why, account)
}

// LoseSession is LoseSessions for one session.
func (tx *Tx) LoseSession(lane, id, why string) {
	tx.exec("UPDATE sessions SET lost = $1 WHERE lane = $2 AND session_id = $3", why, lane, id)
}

// RestoreSession goes back to an old session, which a turn began a new one in place of.
func (tx *Tx) RestoreSession(t Turn, old string) {
	spent := tx.usage("account = $1 AND session_id = $2", t.Account, old)
	for _, s := range list[Session](tx, "WHERE lane = $1 AND session_id IN ($2, $3)", t.Lane, t.SessionID, old) {
		s.ID, s.Spent, s.Lost = old, spent, ""
		upsert(tx, &s, 2)
	}
}
