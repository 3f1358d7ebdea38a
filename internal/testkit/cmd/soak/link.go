package main

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// link carries one node's connections to the database, and can be cut.
type link struct {
	gate        sync.RWMutex
	flaky       atomic.Bool
	lostReplies atomic.Int64
}

func (l *link) carry(node, server net.Conn) {
	go l.pass(node, server)
	l.pass(server, node)
}

// committed is the server's CommandComplete message for a COMMIT.
var committed = []byte("C\x00\x00\x00\x0bCOMMIT\x00")

// pass copies one direction. Its end has to get through the gate too.
func (l *link) pass(to io.WriteCloser, from io.Reader) {
	data := make([]byte, 32<<10)
	for open := true; open; {
		n, err := from.Read(data)
		l.gate.RLock()
		if l.flaky.Load() && bytes.Contains(data[:n], committed) && rand.IntN(3) == 0 {
			err = net.ErrClosed
			l.lostReplies.Add(1)
		} else if _, failed := to.Write(data[:n]); failed != nil {
			err = failed
		}
		if open = err == nil; !open {
			to.Close()
		}
		l.gate.RUnlock()
	}
}

// stall carries nothing for a time, and then delivers it all late.
func (l *link) stall(d time.Duration) {
	l.gate.Lock()
	defer l.gate.Unlock()
	time.Sleep(d)
}

// loseReplies, for a time, breaks the connection of every third commit just
// before its reply. The node cannot tell that its write is stored.
func (l *link) loseReplies(d time.Duration) {
	l.flaky.Store(true)
	defer l.flaky.Store(false)
	time.Sleep(d)
}
