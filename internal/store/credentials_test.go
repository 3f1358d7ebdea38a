package store

import (
	"testing"
	"time"
)

func TestACredentialOpensOnlyItsKindAndOnlyUntilItExpires(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts Options) {
		s := open(t, opts)
		change(t, s, func(tx *Tx) {
			tx.AddCredential(&Credential{Hash: "lasting", Kind: SignInLink})
			tx.AddCredential(&Credential{Hash: "fresh", Kind: SignInLink, ExpiresAt: tx.Now().Add(time.Hour)})
			tx.AddCredential(&Credential{Hash: "cookie", Kind: ConsoleCookie})
			tx.AddCredential(&Credential{Hash: "expired", Kind: SignInLink, ExpiresAt: tx.Now().Add(-time.Second)})
		})
		for hash, want := range map[string]bool{"lasting": true, "fresh": true, "cookie": false, "expired": false} {
			if opens := look(t, s, func(tx *Tx) bool { _, ok := tx.Credential(SignInLink, hash); return ok }); opens != want {
				t.Errorf("%s signs in: %v, want %v", hash, opens, want)
			}
		}
	})
}
