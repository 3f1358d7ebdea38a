package httpd

import (
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// grace is how long a client must have been silent before it loses its place to a new one.
const grace = 500 * time.Millisecond

// listener bounds its connections. When it is full, the client that has been
// silent longest makes room, so those that never finish a request lock nobody out.
type listener struct {
	net.Listener
	limit int

	mu   sync.Mutex
	open map[*conn]bool
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		socket, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if l.makeRoom() {
			c := &conn{Conn: socket, listener: l}
			c.markActive()
			l.mu.Lock()
			l.open[c] = true
			l.mu.Unlock()
			return c, nil
		}
		// A new socket has room for this, so it cannot block.
		_, _ = fmt.Fprintf(socket, "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nRetry-After: 1\r\nContent-Type: application/json\r\n\r\n"+
			`{"error":"past the limit of %d connections: try again later"}`+"\n", l.limit)
		socket.Close()
	}
}

// makeRoom fails if every connection is being served.
func (l *listener) makeRoom() bool {
	for {
		full, quietest := l.quietest()
		if !full || quietest == nil {
			return !full
		}
		if quietest.silence() < grace {
			time.Sleep(grace / 10)
		} else {
			quietest.Close()
		}
	}
}

func (l *listener) quietest() (full bool, quietest *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.open) < l.limit {
		return false, nil
	}
	for c := range l.open {
		if !c.served.Load() && (quietest == nil || c.lastActive.Load() < quietest.lastActive.Load()) {
			quietest = c
		}
	}
	return true, quietest
}

type conn struct {
	net.Conn
	listener *listener
	// served is set while a request that has arrived whole is being answered.
	served atomic.Bool
	// lastActive is when the client was last active, as the time since started.
	lastActive atomic.Int64
}

var started = time.Now()

func (c *conn) markActive() { c.lastActive.Store(int64(time.Since(started))) }
func (c *conn) silence() time.Duration {
	return time.Since(started) - time.Duration(c.lastActive.Load())
}

func (c *conn) Write(p []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(maxStall)) // if it is closed, Write says so
	return c.Conn.Write(p)
}

// CloseWrite lets net/http end a refusal in a way that a client which is still sending can read.
func (c *conn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}

func (c *conn) Close() error {
	c.listener.mu.Lock()
	delete(c.listener.open, c)
	c.listener.mu.Unlock()
	return c.Conn.Close()
}
