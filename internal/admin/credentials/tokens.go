package credentials

import (
	"context"
	"fmt"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/store"
	"agenticmail/personas"
)

// Token lets a script use the API over TCP.
type Token struct {
	Name string `json:"name"`
	// Secret is given once, when the token is made.
	Secret string `json:"token,omitempty"`
	// As is its owner, and To the only agent that it may mail.
	As        string    `json:"as"`
	To        string    `json:"to,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	UsedAt    time.Time `json:"usedAt,omitzero"`
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

func tokenOf(c store.Credential) Token {
	return Token{Name: c.Name, As: c.Account, To: c.Agent, CreatedAt: c.CreatedAt, UsedAt: c.UsedAt, ExpiresAt: c.ExpiresAt}
}

// Tokens lists the tokens, without their secrets.
func Tokens(ctx context.Context, a *admin.Admin, _ admin.None) ([]Token, error) {
	return admin.Read(ctx, a, func(tx *store.Tx) ([]Token, error) { return admin.Each(tx.APITokens(), tokenOf), nil })
}

// NewToken is a token to make. With only a name it lasts, and can do all that its maker can.
type NewToken struct {
	Name string `json:"name"`
	// As is the person whom it acts for.
	As string `json:"as,omitempty"`
	// To is an agent. The token can then only mail that one, and read the answers.
	To      string            `json:"to,omitempty"`
	Expires personas.Duration `json:"expires,omitempty"`
}

// AddToken makes a token.
func AddToken(ctx context.Context, a *admin.Admin, in NewToken) (Token, error) {
	name, err := personas.ValidName(in.Name)
	if err != nil {
		return Token{}, err
	}
	if in.Expires < 0 {
		return Token{}, fmt.Errorf("a token cannot expire after %s: give a duration such as 720h, or none", in.Expires)
	}
	return admin.Write(ctx, a, func(tx *store.Tx) (Token, error) {
		if _, taken := tx.APIToken(name); taken {
			return Token{}, fmt.Errorf("there is already a token %q: choose another name, or `agenticmail token remove %s` first", name, name)
		}
		c := store.Credential{Kind: store.APIToken, Name: name, CreatedAt: tx.Now()}
		if c.Account, err = owner(ctx, a, tx, in.As); err != nil {
			return Token{}, err
		}
		if c.Agent, err = onlyAgent(a, tx, in.To); err != nil {
			return Token{}, err
		}
		if in.Expires > 0 {
			c.ExpiresAt = tx.Now().Add(time.Duration(in.Expires))
		}
		token := tokenOf(c)
		token.Secret = issueCredential(tx, c)
		return token, nil
	})
}

func onlyAgent(a *admin.Admin, tx *store.Tx, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	agent, err := a.Office.Account(tx, name)
	if err == nil && (agent.Kind != store.Agent || agent.Temporary) {
		err = fmt.Errorf("%s is not an agent that a token can mail: `agenticmail account list` shows them", agent.Name)
	}
	return agent.Name, err
}

// RemoveToken revokes a token.
func RemoveToken(ctx context.Context, a *admin.Admin, in admin.Named) (admin.None, error) {
	name, invalid := personas.ValidName(in.Name)
	return admin.Do(ctx, a, func(tx *store.Tx) error {
		token, ok := tx.APIToken(name)
		if invalid != nil || !ok {
			return admin.NotFound("there is no token %q: `agenticmail token list` shows them", in.Name)
		}
		tx.DeleteCredential(token.Hash)
		return nil
	})
}
