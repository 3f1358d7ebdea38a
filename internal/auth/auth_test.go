package auth_test

import (
	"bufio"
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/auth"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/fake"
)

func TestMain(m *testing.M) { fake.Main(m) }

var operator = admin.Named{Name: store.Operator}

func TestOnlyAnAccountsOwnPasswordSignsIn(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	guard, password := auth.NewGuard(d.Store, d.Office), fake.Do(d, accounts.NewPassword, operator).Password
	for _, c := range []struct{ name, password, account string }{
		{"operator", password, "operator"},
		{"Operator@localhost", " " + password + "\r\n", "operator"},
		{"operator", auth.Hash(password), ""},
		{"assistant", password, ""},
		{"assistant", "", ""},
		{"nobody", "", ""},
	} {
		client := guard.NewClient(nil)
		err := client.SignIn(t.Context(), c.name, c.password)
		if client.Account != c.account || errors.Is(err, auth.ErrRefused) != (c.account == "") {
			t.Errorf("%q with %q opened %q, with the error %v", c.name, c.password, client.Account, err)
		}
	}
}

func TestThreeFailuresEndOneConnectionAndLockNobodyOut(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	guard, password := auth.NewGuard(d.Store, d.Office), fake.Do(d, accounts.NewPassword, operator).Password
	client := guard.NewClient(nil)
	for range 3 {
		fake.Equal(d, "before a try", client.MayTry(), nil)
		fake.Equal(d, "a wrong password", client.SignIn(t.Context(), "operator", "wrong"), auth.ErrRefused)
	}
	fake.Equal(d, "after three", client.MayTry(), auth.ErrTooMany)
	fake.Equal(d, "another connection", guard.NewClient(nil).SignIn(t.Context(), "operator", password), nil)
}

func TestANewPasswordEndsTheConnectionsOfTheOld(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	client := auth.NewGuard(d.Store, d.Office).NewClient(nil)
	fake.Equal(d, "before signing in", fake.Look(d, client.Check), auth.ErrRevoked)
	fake.Equal(d, "signing in", client.SignIn(t.Context(), "operator", fake.Do(d, accounts.NewPassword, operator).Password), nil)
	fake.Equal(d, "when signed in", fake.Look(d, client.Check), nil)
	fake.Do(d, accounts.NewPassword, operator)
	fake.Equal(d, "after a new password", fake.Look(d, client.Check), auth.ErrRevoked)
}

func TestEachMechanismHandsOverTheNameAndThePassword(t *testing.T) {
	for _, c := range []struct {
		mechanism string
		responses []string
	}{
		{"PLAIN", []string{"\x00ada\x00secret"}},
		{"plain", []string{"operator\x00ada\x00secret"}},
		{"LOGIN", []string{"", "ada", "secret"}},
		{"LOGIN", []string{"ada", "secret"}},
	} {
		var got string
		server, _ := auth.Server(c.mechanism, func(name, password string) error {
			got = name + " " + password
			return nil
		})
		for i, response := range c.responses {
			if _, done, err := server.Next([]byte(response)); err != nil || done != (i == len(c.responses)-1) {
				t.Errorf("%s %q: step %d gave %v, %v", c.mechanism, c.responses, i, done, err)
			}
		}
		if got != "ada secret" {
			t.Errorf("%s %q handed over %q", c.mechanism, c.responses, got)
		}
	}
}

// pipes is a listener whose connections are in memory.
type pipes struct {
	net.Listener
	dialled chan net.Conn
}

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p.dialled; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

// openGate gives a way to connect, and the server's end of each connection that is accepted.
func openGate(t *testing.T) (dial func() net.Conn, accepted <-chan net.Conn) {
	listener, conns := pipes{dialled: make(chan net.Conn)}, make(chan net.Conn, 1)
	gate := auth.NewGate(listener, "421")
	t.Cleanup(func() {
		close(listener.dialled)
		gate.HangUp()
	})
	go func() {
		for conn, err := gate.Accept(); err == nil; conn, err = gate.Accept() {
			conns <- conn
		}
	}()
	return func() net.Conn {
		client, server := net.Pipe()
		listener.dialled <- server
		return client
	}, conns
}

func TestAGateRefusesConnectionsPastItsLimitUntilOneCloses(t *testing.T) {
	dial, accepted := openGate(t)
	var last net.Conn
	for range auth.MaxConnections {
		dial()
		last = <-accepted
	}
	if line, _ := bufio.NewReader(dial()).ReadString('\n'); !strings.HasPrefix(line, "421 past the limit of 256 connections") {
		t.Errorf("the refusal is %q", line)
	}
	last.Close()
	client := dial()
	go func() { (<-accepted).Close() }()
	if said, _ := io.ReadAll(client); len(said) > 0 {
		t.Errorf("with room for it, a connection got %q", said)
	}
}

func TestAClientMaySendLittleUntilItHasSignedIn(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	dial, accepted := openGate(t)
	for _, signIn := range []bool{false, true} {
		client, server := dial(), <-accepted
		if signIn {
			err := auth.NewGuard(d.Store, d.Office).NewClient(server).SignIn(t.Context(), "operator", fake.Do(d, accounts.NewPassword, operator).Password)
			fake.Equal(d, "signing in", err, nil)
		}
		go func() {
			_, _ = client.Write(make([]byte, 1<<20)) // the reader's error is the one that counts
			client.Close()
		}()
		_, err := io.Copy(io.Discard, server)
		fake.Equal(d, "a megabyte was taken", err == nil, signIn)
	}
}
