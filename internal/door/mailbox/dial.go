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

// connection leads to one of a mailbox's servers. It closes when its
// context ends, and when a server that owes an answer stays silent: neither
// mail library bounds every wait, and a dead path sends no reset.
type connection struct {
	net.Conn
	// stream is what the protocol is spoken on: this, under TLS if that begins at once.
	stream net.Conn
	// startTLS is set if the protocol is to negotiate TLS.
	startTLS *tls.Config

	timeout  time.Duration
	watchdog *time.Timer
	// waiting is set while an answer is due, and silent once none came.
	waiting, silent atomic.Bool
	detach          func() bool
}

// dial connects to a URL that the config has checked.
func dial(ctx context.Context, address, caFile string, timeout time.Duration) (*connection, error) {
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
	conn, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", u.Host)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the server (%w): check its host and port, and the network", err)
	}
	c := &connection{Conn: conn, timeout: timeout, detach: context.AfterFunc(ctx, func() { conn.Close() })}
	c.watchdog = time.AfterFunc(timeout, func() {
		if c.waiting.Load() {
			c.silent.Store(true)
			conn.Close()
		}
	})
	c.stream = c
	switch {
	case strings.HasSuffix(u.Scheme, "+insecure"):
	case strings.HasSuffix(u.Scheme, "s"):
		secure := tls.Client(c, security)
		if err := c.await(secure.Handshake); err != nil {
			c.Close()
			return nil, err
		}
		c.stream = secure
	default:
		c.startTLS = security
	}
	return c, nil
}

func (c *connection) Read(p []byte) (int, error) {
	defer c.watchdog.Reset(c.timeout)
	return c.Conn.Read(p)
}

func (c *connection) Write(p []byte) (int, error) {
	defer c.watchdog.Reset(c.timeout)
	return c.Conn.Write(p)
}

func (c *connection) Close() error {
	c.detach()
	c.watchdog.Stop()
	return c.Conn.Close()
}

// await runs an exchange with the server, however long, as long as bytes keep moving.
func (c *connection) await(exchange func() error) error {
	c.watchdog.Reset(c.timeout)
	c.waiting.Store(true)
	err := exchange()
	c.waiting.Store(false)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case err == nil:
		return nil
	case c.silent.Load():
		return fmt.Errorf("the server said nothing for %s: the connection is dead, or the port expects TLS at once (imaps:// or smtps://)", c.timeout)
	case untrusted:
		return fmt.Errorf("%w: check the host name, or name the server's own authority in ca_file", err)
	case plain:
		return errors.New("the port does not begin with TLS: for STARTTLS, write imap:// or smtp://")
	default:
		return err
	}
}
