package dispatcher

import (
	"crypto/sha256"
	"fmt"

	"agenticmail/internal/store"
)

// chooseSession decides which session the turn resumes, or why it starts a new one.
func (t *turnRun) chooseSession(tx *store.Tx, unattended store.Session) {
	a := t.account
	t.session = store.Session{
		Lane: t.lane.Name, Scope: store.SessionScope(a.Persona, t.request, t.turn.Thread), Host: a.Host, Node: t.config.Node,
		Persona:   fmt.Sprintf("%.8x", sha256.Sum256([]byte(a.Persona.Text))),
		Workspace: t.config.Folder(t.opts.Home, a.Name, a.Host, a.Persona),
	}
	if t.lane.Thread != 0 {
		t.session.Workspace = t.opts.Home.Worktree(t.lane.Name)
	}
	stored, ok := tx.Session(t.lane.Name, t.session.Scope)
	if a.Kind == store.Bridge {
		stored, ok = t.borrow(tx, stored, unattended), true
	}
	if ok {
		t.turn.FreshReason = whyFresh(stored, t.session)
		// Only on a branch do several people share a session.
		if t.turn.FreshReason == "" && t.lane.Thread != 0 && tx.HoldsAnothersNotebook(stored, t.request.NotebookOwner()) {
			t.turn.FreshReason = "the last session holds another's notebook"
		}
		if t.turn.FreshReason == "" {
			t.session = stored
		}
	}
	t.turn.Workspace, t.turn.SessionID, t.turn.Resumed = t.session.Workspace, t.session.ID, t.session.ID != ""
}

// borrow gives the session that a bridge's unattended turn forks: the person's
// own or, until they type again, the last such turn's. That one is forked too,
// since the person may have opened it, and since only a fork's first turn knows
// how much of the host's running total of tokens it has inherited.
func (t *turnRun) borrow(tx *store.Tx, stored, last store.Session) store.Session {
	t.session.Workspace = last.Workspace
	// A bridge has no persona to tell its sessions apart, so their origin does.
	t.session.Persona = fmt.Sprint(last.ID, " ", t.account.PromptedAt.UnixMilli())
	if stored.Persona != t.session.Persona {
		stored = t.session
		stored.ID = last.ID
		// Stored now, so that if the host has lost it, that can be recorded.
		tx.SaveSession(&stored)
	}
	return stored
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
func (t *turnRun) keepSession(tx *store.Tx) {
	if tx.SetTurnSession(t.turn.ID, t.session.ID) {
		tx.SaveSession(&t.session)
	}
}
