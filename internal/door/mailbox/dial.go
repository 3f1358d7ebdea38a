package mailbox

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"
)

// line is a connection to one of a mailbox's servers. It closes when its
// context ends, and when a server that owes an answer stays silent: neither
// mail library bounds every wait, and a dead path sends no reset.
type line struct {
	net.Conn
	// stream is what the protocol is spoken on: this, under TLS if that begins at once.
	stream net.Conn
	// startTLS is set if the protocol is to negotiate TLS.
	startTLS *tls.Config

	patience time.Duration
	watchdog *time.Timer
	// waiting is set while an answer is due, and silent once none came.
	waiting, silent atomic.Bool
	detach          func() bool
}

// dial connects to a URL that the config has checked.
func dial(ctx context.Context, address, caFile string, patience time.Duration) (*line, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	security := &tls.Config{ServerName: u.Hostname()}
	if caFile != "" {
		pem, err := os.ReadFile(caFile)
		if err != nil {
			return nil, fmt.Errorf("read ca_file: %w", err)
		}
		if security.RootCAs = x509.NewCertPool(); !security.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("the ca_file %s holds no PEM certificate", caFile)
		}
	}
	conn, err := (&net.Dialer{Timeout: patience}).DialContext(ctx, "tcp", u.Host)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the server (%w): check its host and port, and the network", err)
	}
	l := &line{Conn: conn, patience: patience, detach: context.AfterFunc(ctx, func() { conn.Close() })}
	l.watchdog = time.AfterFunc(patience, func() {
		if l.waiting.Load() {
			l.silent.Store(true)
			conn.Close()
		}
	})
	switch l.stream = l; {
	case strings.HasSuffix(u.Scheme, "+insecure"):
	case strings.HasSuffix(u.Scheme, "s"):
		secure := tls.Client(l, security)
		if err := l.await(secure.Handshake); err != nil {
			l.Close()
			return nil, err
		}
		l.stream = secure
	default:
		l.startTLS = security
	}
	return l, nil
}

func (l *line) Read(p []byte) (int, error) {
	defer l.watchdog.Reset(l.patience)
	return l.Conn.Read(p)
}

func (l *line) Write(p []byte) (int, error) {
	defer l.watchdog.Reset(l.patience)
	return l.Conn.Write(p)
}

func (l *line) Close() error {
	l.detach()
	l.watchdog.Stop()
	return l.Conn.Close()
}

// await runs an exchange with the server, however long, as long as bytes keep moving.
func (l *line) await(exchange func() error) error {
	l.watchdog.Reset(l.patience)
	l.waiting.Store(true)
	err := exchange()
	l.waiting.Store(false)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case err == nil:
		return nil
	case l.silent.Load():
		return fmt.Errorf("the server said nothing for %s: the connection is dead, or the port expects TLS at once (imaps:// or smtps://)", l.patience)
	case untrusted:
		return fmt.Errorf("%w: check the host name, or name the server's own authority in ca_file", err)
	case plain:
		return errors.New("the port does not begin with TLS: for STARTTLS, write imap:// or smtp://")
	default:
		return err
	}
}
