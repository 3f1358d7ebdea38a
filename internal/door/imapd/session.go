package imapd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"
	"github.com/emersion/go-sasl"

	"agenticmail/internal/auth"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/large"
	"agenticmail/internal/text/term"
)

const stopping = "the daemon is stopping"

// session is one client's connection.
type session struct {
	ctx    context.Context
	conn   *imapserver.Conn
	store  *store.Store
	client *auth.Client
	// signedIn is for the goroutine that ends the session when the daemon stops.
	signedIn atomic.Bool
	closed   func()
	spoolDir string

	// mu guards view. Commands run one at a time, but imapserver does not wait
	// for Idle to return when a client ends it wrongly.
	mu sync.Mutex
	// view is nil while no folder is selected.
	view *view
	// section is the one last fetched, which a client may be taking piece by piece.
	section section
}

func newSession(ctx context.Context, conn *imapserver.Conn, st *store.Store, guard *auth.Guard, spoolDir string, closed func()) *session {
	socket := conn.NetConn().(*idConn).Conn
	s := &session{ctx: ctx, conn: conn, store: st, client: guard.NewClient(socket), spoolDir: spoolDir, section: section{spool: large.Spool{Dir: spoolDir}}}
	forget := context.AfterFunc(ctx, func() {
		if s.signedIn.Load() {
			_ = conn.Bye(stopping) // the client may have gone
		} else {
			socket.Close() // it may be halfway into TLS
		}
	})
	s.closed = func() {
		forget()
		closed()
	}
	return s
}

func (s *session) Close() error {
	s.section.spool.Close()
	s.closed()
	return nil
}

func (s *session) AuthenticateMechanisms() []string { return auth.Mechanisms() }

func (s *session) Authenticate(mechanism string) (sasl.Server, error) {
	if err := s.client.MayTry(); err != nil {
		return nil, s.hangUp(err)
	}
	server, ok := auth.Server(mechanism, s.signIn)
	if !ok {
		return nil, no("", "sign in with PLAIN or LOGIN")
	}
	return server, nil
}

func (s *session) Login(username, password string) error {
	if err := s.client.MayTry(); err != nil {
		return s.hangUp(err)
	}
	return s.signIn(username, password)
}

func (s *session) signIn(username, password string) error {
	err := s.client.SignIn(s.ctx, username, password)
	if errors.Is(err, auth.ErrRefused) {
		return no(imap.ResponseCodeAuthenticationFailed, "%v", err)
	}
	if err == nil {
		err = s.addStandardFolders()
	}
	if err != nil {
		return unavailable(err)
	}
	s.signedIn.Store(true)
	return nil
}

// read runs fn on a snapshot, if the client's password still holds. Its error is fit to send.
func (s *session) read(fn func(*store.Tx) error) error {
	return s.explain(s.store.Read(s.ctx, s.checked(fn)))
}

// write is read for a function that changes something.
func (s *session) write(fn func(*store.Tx) error) error {
	return s.explain(s.store.Write(s.ctx, s.checked(fn)))
}

func (s *session) checked(fn func(*store.Tx) error) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		if err := s.client.Check(tx); err != nil {
			return err
		}
		return fn(tx)
	}
}

func (s *session) explain(err error) error {
	if _, refusal := errors.AsType[*imap.Error](err); refusal || err == nil {
		return err
	}
	if errors.Is(err, auth.ErrRevoked) {
		return s.hangUp(err)
	}
	return unavailable(err)
}

// hangUp ends the connection, and tells the client why.
func (s *session) hangUp(why error) error {
	_ = s.conn.Bye(why.Error()) // the client may have gone
	return no("", "%v", why)
}

var errUnavailable = no(imap.ResponseCodeUnavailable, "the store is unavailable; try again later")

// unavailable logs a failure that is not the client's, and shows it no internals.
func unavailable(err error) error {
	if !errors.Is(err, context.Canceled) {
		slog.Error("cannot serve a mail client", "error", err)
	}
	return errUnavailable
}

func no(code imap.ResponseCode, format string, args ...any) error {
	return &imap.Error{Type: imap.StatusResponseTypeNo, Code: code, Text: term.Line(fmt.Sprintf(format, args...), 400)}
}
