package store

import "time"

// CredentialKind says what a credential opens.
type CredentialKind string

// The kinds of credential.
const (
	// APIToken opens the API and the metrics.
	APIToken CredentialKind = "token"
	// SignInLink is traded, once, for a ConsoleCookie.
	SignInLink    CredentialKind = "link"
	ConsoleCookie CredentialKind = "cookie"
)

// Credential is a person's secret, of which only the hash is kept.
type Credential struct {
	Hash string
	Kind CredentialKind
	// Name is set for a token alone.
	Name string
	// Account is whose it is. Agent, if set, is the only one that a token may mail.
	Account, Agent string
	CreatedAt      time.Time
	UsedAt         time.Time
	// ExpiresAt is zero for a credential that lasts.
	ExpiresAt time.Time
}

func (*Credential) table() string { return "credentials" }

func (c *Credential) columns() []column {
	return []column{
		{"hash", &c.Hash}, {"kind", &c.Kind}, {"name", &c.Name}, {"account", &c.Account}, {"agent", &c.Agent},
		{"created_at", &c.CreatedAt}, {"used_at", &c.UsedAt}, {"expires_at", &c.ExpiresAt},
	}
}

// AddCredential stores a credential, and forgets those that have expired.
func (tx *Tx) AddCredential(c *Credential) {
	tx.deleteCredentials("expires_at <> 0 AND expires_at <= $1", tx.now)
	c.CreatedAt = tx.now
	upsert(tx, c, 1)
}

// Credential finds a credential that has not expired.
func (tx *Tx) Credential(kind CredentialKind, hash string) (Credential, bool) {
	return find[Credential](tx, "WHERE hash = $1 AND kind = $2 AND (expires_at = 0 OR expires_at > $3)", hash, kind, tx.now)
}

// MarkUsed records that a credential was just used.
func (tx *Tx) MarkUsed(hash string) {
	tx.exec("UPDATE credentials SET used_at = $1 WHERE hash = $2", tx.now, hash)
}

// APITokens lists, by name, the tokens that have not expired.
func (tx *Tx) APITokens() []Credential {
	return list[Credential](tx, "WHERE kind = $1 AND (expires_at = 0 OR expires_at > $2) ORDER BY name", APIToken, tx.now)
}

// APIToken finds a token that has not expired by its name.
func (tx *Tx) APIToken(name string) (Credential, bool) {
	return find[Credential](tx, "WHERE kind = $1 AND name = $2 AND (expires_at = 0 OR expires_at > $3)", APIToken, name, tx.now)
}

// DeleteCredential revokes one credential.
func (tx *Tx) DeleteCredential(hash string) { tx.deleteCredentials("hash = $1", hash) }

// DeleteCredentials revokes all of one kind.
func (tx *Tx) DeleteCredentials(kind CredentialKind) { tx.deleteCredentials("kind = $1", kind) }

// deleteCredentials deletes the notebooks of tokens too.
func (tx *Tx) deleteCredentials(condition string, arg any) {
	if tx.exec("DELETE FROM credentials WHERE "+condition, arg) > 0 {
		tx.dropOwnerlessNotebooks()
	}
}
