// Package smtpd is the door for mail clients: SMTP submission with AUTH. An
// account sends only as itself, and only to local accounts. Nothing relays.
package smtpd

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"time"

	"github.com/emersion/go-smtp"
	"golang.org/x/net/netutil"

	"agenticmail/internal/email"
	"agenticmail/internal/login"
	"agenticmail/internal/post"
)

const (
	maxConnections = 256
	idleTimeout    = 5 * time.Minute
	// farewell is how long clients get to finish a mail when the daemon stops.
	farewell = time.Second
)

// Serve accepts mail on l until ctx ends. With a TLS config it offers
// STARTTLS, and off loopback takes no password without it.
func Serve(ctx context.Context, l net.Listener, office *post.Office, guard *login.Guard, secure *tls.Config) error {
	server := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) {
		return &session{ctx: ctx, conn: c, office: office, guard: guard}, nil
	}))
	server.Domain, server.TLSConfig = office.Config().Domain, secure
	server.AllowInsecureAuth = l.Addr().(*net.TCPAddr).IP.IsLoopback()
	server.MaxMessageBytes = email.MaxSize
	// Scripts send lines far past RFC 5321's 1,000 bytes, and the mail is none the worse.
	server.MaxLineLength = email.MaxSize
	server.ReadTimeout, server.WriteTimeout = idleTimeout, time.Minute
	server.EnableSMTPUTF8 = true
	server.ErrorLog = slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug)

	failed := make(chan error, 1)
	go func() { failed <- server.Serve(netutil.LimitListener(l, maxConnections)) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	l.Close()
	<-failed
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	if err := server.Shutdown(grace); errors.Is(err, context.DeadlineExceeded) {
		slog.Debug("SMTP clients were still connected at shutdown")
	}
	return nil
}
