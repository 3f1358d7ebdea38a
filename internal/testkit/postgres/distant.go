package postgres

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"time"
)

// Proxy gives a URL that reaches the same database by way of carry, which
// passes on what each end of one connection sends, and closes both.
func Proxy(t T, database string, carry func(client, server net.Conn)) string {
	t.Helper()
	u, err := url.Parse(database)
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	address := u.Host
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go func() {
				if server, err := net.Dial("tcp", address); err == nil {
					carry(client, server)
				} else {
					client.Close()
				}
			}()
		}
	}()
	u.Host = listener.Addr().String()
	return u.String()
}

// Distant is a Proxy that adds a delay to each round trip.
func Distant(t T, database string, delay time.Duration) string {
	t.Helper()
	return Proxy(t, database, func(client, server net.Conn) { relay(client, server, delay) })
}

// relay holds back what the client sends, and passes on the server's replies at once.
func relay(client, server net.Conn, delay time.Duration) {
	defer client.Close()
	line := delayLine{delay, make(chan packet, 256)}
	go func() {
		defer close(line.packets)
		_, _ = io.Copy(line, client) // it ends with the connection
	}()
	go func() {
		defer server.Close()
		for p := range line.packets {
			time.Sleep(time.Until(p.due))
			_, _ = server.Write(p.data) // the copy below meets the same failure
		}
	}()
	_, _ = io.Copy(client, server)
}

// delayLine delays each write from its own start, so that writes in a row wait together, as on a long wire.
type delayLine struct {
	delay   time.Duration
	packets chan packet
}

type packet struct {
	data []byte
	due  time.Time
}

func (l delayLine) Write(data []byte) (int, error) {
	l.packets <- packet{bytes.Clone(data), time.Now().Add(l.delay)}
	return len(data), nil
}
