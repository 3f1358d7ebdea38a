// Package imapd is the window for mail clients: IMAP4rev1 over the store.
//
// A client works on copies. Whatever it reads, flags, moves, deletes or appends,
// no wake changes, no turn starts, and no agent gets to see anything new.
//
// Sessions share nothing but the store. Each keeps the uids that its client
// knows of, and asks the store what has changed since, so it makes no
// difference which session, command or node made a change. No transaction is
// open while a session writes to the network, and work on many mails is done
// in batches, so that a big folder keeps no other writer waiting.
package imapd

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"

	"agenticmail/internal/auth"
	"agenticmail/internal/store"
)

// stopGrace is how long a client gets to take the BYE when the daemon stops.
const stopGrace = time.Second

// Serve answers clients on l until ctx ends. With a TLS config it offers
// STARTTLS, and off loopback takes no password without it. Large mail lies in
// spoolDir while it crosses the network.
func Serve(ctx context.Context, l net.Listener, s *store.Store, guard *auth.Guard, secure *tls.Config, spoolDir string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	gate := auth.NewGate(l, "* BYE [LIMIT]")
	// Each session holds a read lock. Stopping takes the write lock, which waits
	// for those and lets no other begin.
	var sessions sync.RWMutex
	server := imapserver.New(&imapserver.Options{
		NewSession: func(conn *imapserver.Conn) (imapserver.Session, *imapserver.GreetingData, error) {
			if !sessions.TryRLock() {
				return nil, nil, &imap.Error{Type: imap.StatusResponseTypeBye, Text: stopping}
			}
			return newSession(ctx, conn, s, guard, spoolDir, sessions.RUnlock), nil, nil
		},
		Caps: imap.CapSet{
			imap.CapIMAP4rev1: {}, imap.CapNamespace: {}, imap.CapUIDPlus: {}, imap.CapESearch: {}, imap.CapMove: {},
			imap.CapListExtended: {}, imap.CapListStatus: {}, imap.CapStatusSize: {}, imap.CapChildren: {}, imap.CapSpecialUse: {},
		},
		TLSConfig: secure, InsecureAuth: gate.Private(),
		Logger: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
	})
	context.AfterFunc(ctx, func() { gate.Close() })
	err := server.Serve(idListener{gate})

	stop()
	defer time.AfterFunc(stopGrace, gate.HangUp).Stop()
	sessions.Lock()
	return err
}
