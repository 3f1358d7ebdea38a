package store

import "agenticmail/hosts"

// Session is a host's conversation that an account resumes.
type Session struct {
	Account string
	// Scope tells an account's sessions apart; empty for its main one.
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
		{"account", &s.Account}, {"scope", &s.Scope}, {"session_id", &s.ID}, {"host", &s.Host}, {"node", &s.Node},
		{"persona", &s.Persona}, {"workspace", &s.Workspace}, {"spent", asJSON{&s.Spent}}, {"lost", &s.Lost},
	}
}

// Session finds an account's session for a scope.
func (tx *Tx) Session(account, scope string) (Session, bool) {
	return find[Session](tx, "WHERE account = $1 AND scope = $2", account, scope)
}

// SaveSession adds or replaces a session, and makes its node the account's.
func (tx *Tx) SaveSession(s *Session) {
	if tx.exec("UPDATE accounts SET node = $1 WHERE name = $2", s.Node, s.Account) == 1 {
		upsert(tx, s, 2)
	}
}

// LoseSessions makes an account's next turns start afresh, and records why.
func (tx *Tx) LoseSessions(account, why string) {
	tx.exec("UPDATE sessions SET lost = $1 WHERE account = $2", why, account)
}

// LoseSession is LoseSessions for one session.
func (tx *Tx) LoseSession(account, id, why string) {
	tx.exec("UPDATE sessions SET lost = $1 WHERE account = $2 AND session_id = $3", why, account, id)
}
