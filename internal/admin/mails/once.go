package mails

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"agenticmail/internal/admin"
	"agenticmail/internal/store"
)

// maxKey is in bytes.
const maxKey = 255

// ErrKeyReused refuses a different mail under a key that has been used.
var ErrKeyReused = errors.New("this Idempotency-Key has sent a different mail, so nothing was sent: give each mail a key of its own")

// keyOf gives what a draft is remembered by. It is zero for a draft with no key.
// Each token has keys of its own, so that no caller is handed another's mail.
func keyOf(c admin.Caller, in Draft) (store.SendKey, error) {
	key := strings.Trim(in.Key, `"`)
	if key == "" {
		return store.SendKey{}, nil
	}
	if len(key) > maxKey {
		return store.SendKey{}, fmt.Errorf("the Idempotency-Key is past the limit of %d bytes: use a UUID", maxKey)
	}
	digest := sha256.New()
	err := json.NewEncoder(digest).Encode(in)
	hash := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", c.Account, c.Token, key))
	return store.SendKey{Hash: fmt.Sprintf("%x", hash), Digest: fmt.Sprintf("%x", digest.Sum(nil))}, err
}

// sentBefore describes the mail that a key has sent, as it stands now.
func sentBefore(a *admin.Admin, tx *store.Tx, c admin.Caller, earlier, key store.SendKey) (Sent, error) {
	m, ok := tx.Mail(earlier.Mail)
	switch {
	case earlier.Digest != key.Digest:
		return Sent{}, ErrKeyReused
	case !ok || !tx.Sees(c.Viewer(), m.Thread):
		return Sent{}, admin.NotFound("this mail was sent before, and has been deleted since")
	default:
		return SentOf(a, tx, m), nil
	}
}
