package store

import (
	"cmp"
	"unicode/utf8"
)

// IsPerson reports whether a real person has the account. A team's own account has that kind too.
func (a Account) IsPerson() bool { return a.Kind == Person && !a.Temporary }

// IsTeam reports whether the account is the one in whose name a team hands out its tasks.
func (a Account) IsTeam() bool { return a.Kind == Person && a.Temporary }

// IsAdmin reports whether the account's person sees and decides everything.
func (a Account) IsAdmin() bool { return a.IsPerson() && (a.Name == Operator || a.Persona.Admin) }

// PersonAt finds the person who has an outside address.
func (tx *Tx) PersonAt(address string) (Account, bool) {
	return find[Account](tx, "WHERE name = (SELECT account FROM addresses WHERE address = $1)", address)
}

// saveAddresses indexes a person's outside addresses. It fails tx if another has one of them.
func (tx *Tx) saveAddresses(a *Account) {
	tx.exec("DELETE FROM addresses WHERE account = $1", a.Name)
	for _, address := range a.Persona.Emails {
		tx.exec("INSERT INTO addresses (address, account) VALUES ($1, $2)", address, a.Name)
	}
}

// AddMember puts a person in a thread, if they still have an account.
func (tx *Tx) AddMember(person string, thread int64) {
	if a, _ := tx.Account(person); a.IsPerson() && person != Operator {
		tx.change(threadLock(thread), "INSERT INTO members (account, thread) VALUES ($1, $2) ON CONFLICT DO NOTHING", person, thread)
	}
}

// ForgetPerson deletes a person's credentials, sessions and notebooks, which nobody who is given their name may have.
func (tx *Tx) ForgetPerson(person string) {
	tx.exec("DELETE FROM credentials WHERE account = $1", person)
	tx.forgetSessions(person)
	tx.dropOwnerlessNotebooks()
}

// forgetSessions deletes those whose scope begins with a word.
func (tx *Tx) forgetSessions(word string) {
	tx.exec("DELETE FROM sessions WHERE SUBSTR(scope || ' ', 1, $1) = $2", utf8.RuneCountInString(word)+1, word+" ")
}

// Viewer is someone who sees only some threads. The zero Viewer sees them all.
type Viewer struct {
	// Person sees the threads that they are in, and Outsider those with work that they began.
	Person, Outsider string
}

// Viewer says whose threads a piece of work may see.
func (l Lineage) Viewer() Viewer {
	if l.Outsider == l.Person {
		return Viewer{Person: l.Person}
	}
	return Viewer{Outsider: l.Outsider}
}

// BegunBy names whom the work is counted against: a person, or an outside sender.
func (l Lineage) BegunBy() string { return cmp.Or(l.Person, l.Outsider, Operator) }

// seenBy adds the condition that a column, named with its table, is a thread which a viewer sees.
func (w *where) seenBy(v Viewer, thread string) {
	w.andIfSet(thread+" IN (SELECT thread FROM members WHERE account = ?)", v.Person)
	w.andIfSet("EXISTS (SELECT 1 FROM requests begun WHERE begun.thread = "+thread+" AND begun.outsider = ?)", v.Outsider)
}

// Sees reports whether a viewer may see a thread.
func (tx *Tx) Sees(v Viewer, thread int64) bool {
	switch {
	case v.Person != "":
		return value[bool](tx, "SELECT EXISTS (SELECT 1 FROM members WHERE account = $1 AND thread = $2)", v.Person, thread)
	case v.Outsider != "":
		return value[bool](tx, "SELECT EXISTS (SELECT 1 FROM requests WHERE thread = $1 AND outsider = $2)", thread, v.Outsider)
	default:
		return true
	}
}
