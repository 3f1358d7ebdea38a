// Package credentials issues and checks API tokens, and the console's sign-in links and cookies.
package credentials

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/auth"
	"agenticmail/internal/store"
)

const (
	// SignInPath is where the console takes a sign-in link.
	SignInPath = "/sign-in"
	// CookieLife is how long a browser stays signed in.
	CookieLife = 30 * 24 * time.Hour

	linkLife = 5 * time.Minute
	// useInterval is how often a token's use is recorded, which spares a write for each request.
	useInterval = time.Minute
)

// ErrBadCredential does not say whether a secret is unknown, used up or expired.
var ErrBadCredential = errors.New("the credential is not valid")

// owner names the person whom a credential is to be for, by default the caller.
func owner(ctx context.Context, a *admin.Admin, tx *store.Tx, as string) (string, error) {
	person, err := a.Office.Account(tx, cmp.Or(as, admin.CallerOf(ctx).Account))
	if err == nil && !person.IsPerson() {
		err = fmt.Errorf("%s is not a person: `agenticmail account add NAME --human` makes one", person.Name)
	}
	return person.Name, err
}

func issueCredential(tx *store.Tx, c store.Credential) (secret string) {
	secret, c.Hash = auth.NewSecret()
	tx.AddCredential(&c)
	return secret
}

// Admit checks a secret of one kind, and says who has come with it. What they may
// do is read anew each time. The error is ErrBadCredential, or the store's.
func Admit(ctx context.Context, a *admin.Admin, kind store.CredentialKind, secret string) (admin.Caller, error) {
	var person store.Account
	c, err := admin.Read(ctx, a, func(tx *store.Tx) (store.Credential, error) {
		c, ok := tx.Credential(kind, auth.Hash(secret))
		if person, _ = tx.Account(c.Account); !ok || !person.IsPerson() {
			return c, ErrBadCredential
		}
		return c, nil
	})
	if err == nil && kind == store.APIToken && time.Since(c.UsedAt) > useInterval {
		// A full disk must not shut out the scrape that would report it.
		_ = a.Store.Apply(ctx, func(tx *store.Tx) { tx.MarkUsed(c.Hash) })
	}
	return admin.Caller{Account: c.Account, Admin: person.IsAdmin() && c.Agent == "", Token: c.Name, To: c.Agent}, err
}

// LinkQuery says how the browser reaches the console.
type LinkQuery struct {
	// Address is a host, or a host and port, in place of the listener's own.
	Address string `json:"address"`
	// As is the person whom the link signs in, by default the caller.
	As string `json:"as,omitempty"`
}

// Link signs one browser in to the console.
type Link struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// NewLink makes a sign-in link.
func NewLink(ctx context.Context, a *admin.Admin, in LinkQuery) (Link, error) {
	link, ok := a.ListenerURL(SignInPath)
	if !ok {
		return Link{}, fmt.Errorf(`the console is turned off: set http = "127.0.0.1:3830" under [listen] in %s, and restart the daemon`, a.Home.ConfigFile())
	}
	given, err := url.Parse("//" + in.Address)
	if err != nil || given.Host != in.Address {
		return Link{}, fmt.Errorf("%q is not an address: give a host, or a host and port, such as localhost:8080", in.Address)
	}
	link.Host = net.JoinHostPort(cmp.Or(given.Hostname(), link.Hostname()), cmp.Or(given.Port(), link.Port()))
	return admin.Write(ctx, a, func(tx *store.Tx) (Link, error) {
		person, err := owner(ctx, a, tx, in.As)
		if err != nil {
			return Link{}, err
		}
		expires := tx.Now().Add(linkLife)
		link.RawQuery = "code=" + issueCredential(tx, store.Credential{Kind: store.SignInLink, Account: person, ExpiresAt: expires})
		return Link{link.String(), expires}, nil
	})
}

// SignIn uses up a link's code, and gives the secret for the browser's cookie.
func SignIn(ctx context.Context, a *admin.Admin, code string) (string, error) {
	// Looking first keeps guesses away from the store's one writer.
	if _, err := Admit(ctx, a, store.SignInLink, code); err != nil {
		return "", err
	}
	return admin.Write(ctx, a, func(tx *store.Tx) (string, error) {
		link, ok := tx.Credential(store.SignInLink, auth.Hash(code))
		if !ok {
			return "", ErrBadCredential
		}
		tx.DeleteCredential(link.Hash)
		return issueCredential(tx, store.Credential{Kind: store.ConsoleCookie, Account: link.Account, ExpiresAt: tx.Now().Add(CookieLife)}), nil
	})
}

// SignOut revokes one browser's cookie.
func SignOut(ctx context.Context, a *admin.Admin, cookie string) error {
	return a.Store.Apply(ctx, func(tx *store.Tx) { tx.DeleteCredential(auth.Hash(cookie)) })
}

// SignOutAll revokes every browser's cookie and every unused link.
func SignOutAll(ctx context.Context, a *admin.Admin, _ admin.None) (admin.None, error) {
	return admin.Do(ctx, a, func(tx *store.Tx) error {
		tx.DeleteCredentials(store.ConsoleCookie)
		tx.DeleteCredentials(store.SignInLink)
		return nil
	})
}
