// Package auth is what SMTP and IMAP share: it bounds the connections of mail
// clients, and checks the passwords by which they sign in.
package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/emersion/go-sasl"
	"golang.org/x/time/rate"

	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

// maxFailures is how many failed logins a connection may have.
const maxFailures = 3

// ErrRefused does not say whether the name or the password was wrong.
var ErrRefused = errors.New("wrong user name or password: `agenticmail account password NAME` makes a new one")

// ErrRevoked ends a connection that signed in with what is no longer the password.
var ErrRevoked = errors.New("the password was changed or the account removed: sign in again")

// ErrTooMany ends a connection that has had its share of failed logins.
var ErrTooMany = fmt.Errorf("past the limit of %d failed logins: connect again", maxFailures)

// NewSecret makes a password or a token, and the hash to store.
func NewSecret() (secret, hash string) {
	secret = strings.ToLower(rand.Text())
	return secret, Hash(secret)
}

// Hash is fast, which is safe because secrets are random and never chosen.
func Hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Guard checks logins for all listeners. Failures are slowed together, and a
// right password never waits, so that guessing cannot lock anyone out.
type Guard struct {
	store    *store.Store
	office   *post.Office
	failures *rate.Limiter
}

// NewGuard returns a guard over a store's accounts.
func NewGuard(s *store.Store, office *post.Office) *Guard {
	return &Guard{store: s, office: office, failures: rate.NewLimiter(5, 10)}
}

// Client is the sign-in state of one connection.
type Client struct {
	// Account is empty until the client has signed in.
	Account string

	guard    *Guard
	conn     net.Conn
	hash     string
	failures int
}

// NewClient starts to follow a connection that a Gate accepted.
func (g *Guard) NewClient(conn net.Conn) *Client {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return &Client{guard: g, conn: conn}
}

// MayTry gives ErrTooMany if the client is to be sent away.
func (c *Client) MayTry() error {
	if c.failures >= maxFailures {
		return ErrTooMany
	}
	return nil
}

// SignIn opens the account that has a name or address and a password. The
// error is ErrRefused, or the store's.
func (c *Client) SignIn(ctx context.Context, username, password string) error {
	account, err := store.Get(ctx, c.guard.store, func(tx *store.Tx) store.Account {
		account, _ := c.guard.office.Account(tx, username)
		return account
	})
	if err != nil {
		return err
	}
	// A password that was pasted often brings a space or a line end along.
	if subtle.ConstantTimeCompare([]byte(account.Password), []byte(Hash(strings.TrimSpace(password)))) != 1 {
		c.failures++
		_ = c.guard.failures.Wait(ctx) // refused either way
		return ErrRefused
	}
	c.Account, c.hash = account.Name, account.Password
	if conn, ok := c.conn.(*gateConn); ok {
		conn.admit()
	}
	return nil
}

// Check gives ErrRevoked unless the client's password still opens its account.
func (c *Client) Check(tx *store.Tx) error {
	if c.hash == "" || tx.PasswordHash(c.Account) != c.hash {
		return ErrRevoked
	}
	return nil
}

// Mechanisms are the SASL mechanisms that Server speaks.
func Mechanisms() []string { return []string{sasl.Plain, sasl.Login} }

// Server runs one SASL exchange and hands the credentials to check.
func Server(mechanism string, check func(username, password string) error) (sasl.Server, bool) {
	switch strings.ToUpper(mechanism) {
	case sasl.Plain:
		// Nobody may act as another account, so the authorization identity is not used.
		return sasl.NewPlainServer(func(_, username, password string) error { return check(username, password) }), true
	case sasl.Login:
		return &loginServer{check: check}, true
	default:
		return nil, false
	}
}

// loginServer is the LOGIN mechanism, of which go-sasl has only the client.
type loginServer struct {
	check    func(username, password string) error
	username []byte
}

func (s *loginServer) Next(response []byte) (challenge []byte, done bool, err error) {
	switch {
	case s.username != nil:
		return nil, true, s.check(string(s.username), string(response))
	case len(response) == 0:
		return []byte("Username:"), false, nil
	default:
		s.username = response
		return []byte("Password:"), false, nil
	}
}
