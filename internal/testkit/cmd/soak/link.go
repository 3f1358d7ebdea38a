package main

import (
	"io"
	"net"
	"net/url"
	"sync"
	"time"

	"agenticmail/internal/testkit/rig"
)

// link carries one node's connections to the database, and can be cut.
type link struct {
	// url names the database by way of the link.
	url string
	// A cut holds the gate of each direction that it stops.
	requests, replies sync.RWMutex

	mu    sync.Mutex
	conns map[net.Conn]bool
}

func startLink(t rig.T, database string) *link {
	address, err := url.Parse(database)
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	server := address.Host
	address.Host = listener.Addr().String()
	l := &link{url: address.String(), conns: map[net.Conn]bool{}}
	go func() {
		for node, err := listener.Accept(); err == nil; node, err = listener.Accept() {
			go l.carry(node, server)
		}
	}()
	return l
}

func (l *link) carry(node net.Conn, address string) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		node.Close()
		return
	}
	l.mu.Lock()
	l.conns[node] = true
	l.mu.Unlock()
	go pass(node, server, &l.replies)
	pass(server, node, &l.requests)
	l.mu.Lock()
	delete(l.conns, node)
	l.mu.Unlock()
}

// pass copies one direction. Its end has to get through the gate too.
func pass(to io.WriteCloser, from io.Reader, gate *sync.RWMutex) {
	data := make([]byte, 32<<10)
	for open := true; open; {
		n, err := from.Read(data)
		gate.RLock()
		if _, failed := to.Write(data[:n]); err != nil || failed != nil {
			open = false
			to.Close()
		}
		gate.RUnlock()
	}
}

// stall carries nothing for a time, and then delivers it all late.
func (l *link) stall(d time.Duration) {
	l.requests.Lock()
	defer l.requests.Unlock()
	l.replies.Lock()
	defer l.replies.Unlock()
	time.Sleep(d)
}

// loseReplies lets the server go on unheard for a time, and then ends every
// connection. A node that has sent COMMIT cannot tell what became of it.
func (l *link) loseReplies(d time.Duration) {
	l.replies.Lock()
	defer l.replies.Unlock()
	time.Sleep(d)
	l.mu.Lock()
	defer l.mu.Unlock()
	for conn := range l.conns {
		conn.Close()
	}
}
