package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"agenticmail/internal/config"
	"agenticmail/internal/home"
)

// listeners are nil where the config turns one off.
type listeners struct {
	socket, tools, smtp, imap, http net.Listener
}

// listen binds everything before anything is served, so that a port in use
// stops the daemon before it has changed a thing.
func (d *daemon) listen(dir home.Dir) (err error) {
	if files := d.config.TLS; files.Cert != "" {
		pair, err := tls.LoadX509KeyPair(files.Cert, files.Key)
		if err != nil {
			return fmt.Errorf("cannot use tls.cert and tls.key of %s: %w", dir.ConfigFile(), err)
		}
		d.tls = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	}
	for _, door := range []struct {
		key, address string
		listener     *net.Listener
	}{
		{"smtp", d.config.Listen.SMTP, &d.listeners.smtp},
		{"imap", d.config.Listen.IMAP, &d.listeners.imap},
		{"http", d.config.Listen.HTTP, &d.listeners.http},
	} {
		if door.address == "" {
			continue
		}
		if *door.listener, err = net.Listen("tcp", door.address); err != nil {
			return fmt.Errorf("%w: free the port, or set %s under [listen] in %s to another address (\"\" turns it off)", err, door.key, dir.ConfigFile())
		}
	}
	// Turns have a port of their own, which does not depend on the console's.
	if d.listeners.tools, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return err
	}
	d.listeners.socket, err = dir.Listen()
	return err
}

func (l *listeners) bound() config.Listen {
	address := func(l net.Listener) string {
		if l == nil {
			return ""
		}
		return l.Addr().String()
	}
	return config.Listen{SMTP: address(l.smtp), IMAP: address(l.imap), HTTP: address(l.http)}
}

func (l *listeners) close() {
	for _, each := range []net.Listener{l.socket, l.tools, l.smtp, l.imap, l.http} {
		if each != nil {
			each.Close()
		}
	}
}

// serveHTTP serves until ctx ends, which also ends the requests under way.
func serveHTTP(ctx context.Context, l net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler: handler, BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(l) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if err := server.Shutdown(grace); errors.Is(err, context.DeadlineExceeded) {
		server.Close()
	}
	return nil
}
