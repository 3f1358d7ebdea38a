package dispatcher

import (
	"crypto/sha256"
	"fmt"

	"agenticmail/hosts"
	"agenticmail/internal/store"
	"agenticmail/personas"
)

// chooseSession decides which session the turn resumes, or why it starts a new one.
func (j *job) chooseSession(tx *store.Tx) {
	a := j.account
	j.session = store.Session{
		Account: a.Name, Scope: scope(a.Persona, j.request.Outsider, j.turn.Thread), Host: a.Host, Node: j.config.Node,
		Persona:   fmt.Sprintf("%.8x", sha256.Sum256([]byte(a.Persona.Text))),
		Workspace: j.config.Folder(j.opts.Home, a.Name, a.Host, a.Persona),
	}
	stored, ok := tx.Session(a.Name, j.session.Scope)
	if a.Kind == store.Bridge {
		stored, ok = j.borrow(tx, stored), true
	}
	if ok {
		if j.turn.FreshReason = whyFresh(stored, j.session); j.turn.FreshReason == "" {
			j.session = stored
		}
	}
	j.turn.SessionID, j.turn.Resumed = j.session.ID, j.session.ID != ""
}

// borrow gives the session that a bridge's unattended turn forks: the person's
// own or, until they type again, the last such turn's. That one is forked too,
// since the person may have opened it, and since only a fork's first turn knows
// how much of the host's running total of tokens it has inherited.
func (j *job) borrow(tx *store.Tx, stored store.Session) store.Session {
	last, _ := j.opts.Unattended(tx, j.account.Name)
	j.session.Workspace = last.Workspace
	// A bridge has no persona to tell its sessions apart, so their origin does.
	j.session.Persona = fmt.Sprint(last.ID, " ", j.account.PromptedAt.UnixMilli())
	if stored.Persona != j.session.Persona {
		stored = j.session
		stored.ID = last.ID
		// Stored now, so that if the host has lost it, that can be recorded.
		tx.SaveSession(&stored)
	}
	return stored
}

// scope tells an account's sessions apart. An outside sender's work never
// shares a session with anyone else's.
func scope(p personas.Persona, outsider string, thread int64) string {
	if p.Session == personas.SessionPerThread {
		return fmt.Sprint(outsider, " thread ", thread)
	}
	return outsider
}

// whyFresh says why a stored session cannot serve a turn that needs one like want.
func whyFresh(stored, want store.Session) string {
	switch {
	case stored.Lost != "":
		return stored.Lost
	case stored.Host != want.Host:
		return "the last session was made with " + stored.Host
	case stored.Node != want.Node:
		return "the last session is on " + stored.Node
	case stored.Persona != want.Persona:
		return "the persona has changed"
	case stored.Workspace != want.Workspace:
		return "the workspace has changed"
	default:
		return ""
	}
}

// keepSession stores the session's id as soon as the host names it.
func (j *job) keepSession(tx *store.Tx, id string) {
	turn, _ := tx.Turn(j.turn.ID)
	if turn.State != store.TurnRunning {
		return
	}
	turn.SessionID = id
	tx.SaveTurn(&turn)
	session := j.session
	if session.ID != id {
		session.ID, session.Spent = id, hosts.Usage{}
	}
	tx.SaveSession(&session)
}
