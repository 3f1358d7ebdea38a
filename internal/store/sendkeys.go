package store

import "time"

// SendKey is a caller's name for a mail, under which it is sent only once.
type SendKey struct {
	// Hash is of the key and its caller, and Digest of what was to be sent.
	Hash, Digest string
	Mail         int64
	UsedAt       time.Time
}

func (*SendKey) table() string { return "send_keys" }

func (k *SendKey) columns() []column {
	return []column{{"hash", &k.Hash}, {"digest", &k.Digest}, {"mail", &k.Mail}, {"used_at", &k.UsedAt}}
}

// sendKeyLife is how long a key is remembered.
const sendKeyLife = 7 * 24 * time.Hour

// SendKey finds a key that is still remembered.
func (tx *Tx) SendKey(hash string) (SendKey, bool) {
	return find[SendKey](tx, "WHERE hash = $1 AND used_at > $2", hash, tx.now.Add(-sendKeyLife))
}

// AddSendKey stores a key, and forgets a few of those that have expired.
func (tx *Tx) AddSendKey(k *SendKey) {
	tx.exec("DELETE FROM send_keys WHERE hash IN (SELECT hash FROM send_keys WHERE used_at <= $1 LIMIT 10)", tx.now.Add(-sendKeyLife))
	k.UsedAt = tx.now
	upsert(tx, k, 1)
}
