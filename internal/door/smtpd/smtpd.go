// Package smtpd is the door for mail clients: SMTP submission with AUTH. An
// account sends only as itself, and only to local accounts. Nothing relays.
// As with any submission server, it is the client that keeps a copy in Sent.
package smtpd

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/emersion/go-smtp"

	"agenticmail/internal/auth"
	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

const (
	idleTimeout = 5 * time.Minute
	// stopGrace is how long clients get to finish a mail when the daemon stops.
	stopGrace = 5 * time.Second
)

// server is what all sessions share.
type server struct {
	// ctx outlasts the listener, until the mail under way is in.
	ctx      context.Context
	store    *store.Store
	office   *post.Office
	spoolDir string
	// underWay is read-locked for each mail. Stopping takes the write lock,
	// which waits for those and lets no other begin.
	underWay sync.RWMutex
}

// Serve accepts mail on l until ctx ends. With a TLS config it offers
// STARTTLS, and off loopback takes no password without it. Large mail lies in
// spoolDir until it is its turn.
func Serve(ctx context.Context, l net.Listener, db *store.Store, office *post.Office, guard *auth.Guard, secure *tls.Config, spoolDir string) error {
	draining, drained := context.WithCancel(context.WithoutCancel(ctx))
	defer drained()
	s, gate := &server{ctx: draining, store: db, office: office, spoolDir: spoolDir}, auth.NewGate(l, "421 4.3.2")
	wire := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) {
		return &session{server: s, conn: c, client: guard.NewClient(c.Conn())}, nil
	}))
	wire.Domain, wire.TLSConfig, wire.AllowInsecureAuth = office.Domain(), secure, gate.Private()
	// Sessions check the size: go-smtp would refuse a mail of just the limit, and not say what that is.
	wire.MaxMessageBytes = 0
	// Scripts send lines far past RFC 5321's 1,000 bytes, and the mail is none the worse.
	wire.MaxLineLength = 2 * email.MaxSize
	wire.ReadTimeout, wire.WriteTimeout = idleTimeout, time.Minute
	wire.EnableSMTPUTF8 = true
	wire.ErrorLog = slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug)

	defer context.AfterFunc(ctx, func() { gate.Close() })()
	err := wire.Serve(gate)

	hangUp := func() {
		drained()
		gate.HangUp()
	}
	defer time.AfterFunc(stopGrace, hangUp).Stop()
	s.underWay.Lock()
	hangUp()
	_ = wire.Shutdown(context.Background()) // it only waits for the sessions to end
	if ctx.Err() != nil {
		return nil
	}
	return err
}
