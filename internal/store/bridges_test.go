package store_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agenticmail/internal/store"
)

func TestBridgeSessionsAreForgottenByAgeAndByNumber(t *testing.T) {
	t.Parallel()
	s, err := store.Open(t.Context(), store.Options{Location: filepath.Join(t.TempDir(), "store.db")})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	write := func(fn func(*store.Tx)) {
		t.Helper()
		if err := s.Write(t.Context(), func(tx *store.Tx) error { fn(tx); return nil }); err != nil {
			t.Fatal(err)
		}
	}
	write(func(tx *store.Tx) { tx.SaveAccount(&store.Account{Name: "host", Kind: store.Bridge}) })
	var seen []time.Time
	for len(seen) < 4 {
		write(func(tx *store.Tx) {
			if len(seen) == 0 || tx.Now().After(seen[len(seen)-1]) {
				tx.SaveBridgeSession(&store.BridgeSession{Bridge: "host", ID: fmt.Sprint(len(seen))})
				seen = append(seen, tx.Now())
			}
		})
	}
	for _, step := range []struct {
		before time.Time
		keep   int
		want   string
	}{{time.Time{}, 4, "3210"}, {seen[0], 4, "321"}, {time.Time{}, 1, "3"}} {
		write(func(tx *store.Tx) {
			tx.ForgetBridgeSessions("host", step.before, step.keep)
			var left []string
			for _, session := range tx.BridgeSessions("host", 10) {
				left = append(left, session.ID)
			}
			if strings.Join(left, "") != step.want {
				t.Errorf("sessions %s are left, want %s", left, step.want)
			}
		})
	}
}
