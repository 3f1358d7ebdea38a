// Package login checks the passwords by which mail clients sign in.
package login

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/emersion/go-sasl"
	"golang.org/x/time/rate"

	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

// MaxFailures is how many failed logins end a connection.
const MaxFailures = 3

// ErrRefused does not say whether the name or the password was wrong.
var ErrRefused = errors.New("wrong user name or password: `agenticmail account password NAME` makes a new one")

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
	office   *post.Office
	failures *rate.Limiter
}

// NewGuard returns a guard over an office's accounts.
func NewGuard(office *post.Office) *Guard {
	return &Guard{office: office, failures: rate.NewLimiter(5, 10)}
}

// Check gives the name of the account that a name or address and a password
// open. The error is ErrRefused, or the store's.
func (g *Guard) Check(ctx context.Context, username, password string) (string, error) {
	account, err := store.Get(ctx, g.office.Store, func(tx *store.Tx) store.Account {
		account, _ := g.office.Account(tx, username)
		return account
	})
	if err != nil {
		return "", err
	}
	if subtle.ConstantTimeCompare([]byte(account.Password), []byte(Hash(password))) != 1 {
		_ = g.failures.Wait(ctx) // refused either way
		return "", ErrRefused
	}
	return account.Name, nil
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
