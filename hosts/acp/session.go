package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/google/uuid"

	"agenticmail/hosts"
	"agenticmail/internal/sys/atomicfile"
	"agenticmail/internal/sys/fspath"
)

// session is one conversation. Its id is ours, and names its folder.
type session struct {
	id, dir string
	record
}

// record is what we keep of a session, beside the CLI's files and out of its reach.
type record struct {
	// Theirs is the CLI's id, which is empty until it has given one.
	Theirs    sdk.SessionId `json:"id"`
	Workspace string        `json:"workspace"`
	// Jailed is set once a turn below Full has had the session's files.
	Jailed bool `json:"jailed"`
	// FailedToLoad is set if the CLI refused the session when it was last asked for it.
	FailedToLoad bool `json:"failedToLoad,omitempty"`
}

const recordFile = "session.json"

// openSession gives the turn's session, or makes the folder of a new one.
func (h *Host) openSession(turn hosts.Turn) (*session, error) {
	if h.opts.Sessions == "" {
		return nil, errors.New("the host has been given no folder for its sessions")
	}
	jailed := turn.Access != hosts.Full
	if turn.Session == "" {
		s := h.session(uuid.NewString())
		s.record = record{Workspace: turn.Workspace, Jailed: jailed}
		return s, os.MkdirAll(s.files(), 0o700)
	}
	s := h.session(turn.Session)
	data, err := os.ReadFile(filepath.Join(s.dir, recordFile))
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case json.Unmarshal(data, &s.record) != nil:
		return nil, lost("there is no session %s", s.id)
	case s.Workspace != turn.Workspace:
		// OpenCode would accept it, go on in the old folder, and hang.
		return nil, lost("the session belongs to the folder %s", s.Workspace)
	case s.Jailed && !jailed:
		// The agent could have planted settings among its files, and in its database.
		return nil, lost("a session that has run in the sandbox is not continued with full access")
	case s.Jailed == jailed:
		return s, nil
	}
	s.Jailed = true
	return s, s.save()
}

func (h *Host) session(id string) *session {
	return &session{id: id, dir: filepath.Join(fspath.Real(h.opts.Sessions), id)}
}

func lost(format string, args ...any) *hosts.Failure {
	return &hosts.Failure{Kind: hosts.SessionLost, Message: fmt.Sprintf(format, args...)}
}

// files is the folder in which the CLI keeps the conversation.
func (s *session) files() string { return filepath.Join(s.dir, "files") }

func (s *session) save() error {
	return atomicfile.WriteJSON(filepath.Join(s.dir, recordFile), s.record)
}

// close removes a session that never began.
func (s *session) close() {
	if s.Theirs == "" {
		_ = fspath.RemoveAll(s.dir) // at worst an unused folder stays
	}
}

// Forget implements [hosts.Forgetter].
func (h *Host) Forget(_ context.Context, session string) error {
	if uuid.Validate(session) != nil || h.opts.Sessions == "" {
		return fmt.Errorf("%q is not a session's id", session)
	}
	return fspath.RemoveAll(h.session(session).dir)
}
