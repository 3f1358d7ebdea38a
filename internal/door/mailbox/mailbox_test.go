package mailbox

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-msgauth/dkim"

	"agenticmail/internal/config"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

func dutyOn(s *store.Store, node string) duty {
	cfg := config.Default(nil)
	cfg.Node, cfg.Dispatcher.Backoff = node, 0
	live := config.NewLive(cfg)
	return duty{store: s, config: live, office: post.New(live), box: config.Mailbox{Address: "me@home.test"}, kind: store.WatchDuty}
}

func TestANodeThatHasLostADutyChangesNothing(t *testing.T) {
	ctx := t.Context()
	s, err := store.Open(ctx, store.Options{Location: filepath.Join(t.TempDir(), "store.db")})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	want := func(what string, got, want error) {
		t.Helper()
		if !errors.Is(got, want) {
			t.Fatalf("%s: got %v, want %v", what, got, want)
		}
	}
	lease := func(lasts time.Duration) error {
		return s.Write(ctx, func(tx *store.Tx) error {
			tx.Beat(time.Hour)
			tx.SaveNode(&store.Node{Name: "first", AliveUntil: tx.Now().Add(lasts)})
			return nil
		})
	}
	first, second := dutyOn(s, "first"), dutyOn(s, "second")
	want("a heartbeat", lease(time.Hour), nil)
	want("the first claim", first.claim(ctx), nil)
	want("a claim while the holder lives", second.claim(ctx), errTaken)
	want("the end of the lease", lease(-time.Second), nil)
	want("a claim after it", second.claim(ctx), nil)
	want("the old holder's write", first.working(ctx), errTaken)
	first.release(ctx, errors.New("stale news"))
	row, err := store.Get(ctx, s, func(tx *store.Tx) store.MailboxDuty { return tx.MailboxDuty("me@home.test", store.WatchDuty) })
	if err != nil || row.Node != "second" || row.Working || row.Fault != "" {
		t.Errorf("the duty is %+v, %v", row, err)
	}
}

func TestADKIMKeyIsLookedUpAgainWhileDNSIsAway(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	var signed bytes.Buffer
	if err := dkim.Sign(&signed, strings.NewReader("From: ada@friends.test\r\n\r\nHello.\r\n"), &dkim.SignOptions{Domain: "friends.test", Selector: "s", Signer: private}); err != nil {
		t.Fatal(err)
	}
	for outages, proved := range map[int]bool{0: true, maxTries - 1: true, maxTries: false} {
		lookups := 0
		w := watcher{duty: dutyOn(nil, "only"), lookupTXT: func(context.Context, string) ([]string, error) {
			if lookups++; lookups <= outages {
				return nil, &net.DNSError{Err: "server misbehaving", IsTemporary: true}
			}
			return []string{"v=DKIM1; k=ed25519; p=" + base64.StdEncoding.EncodeToString(public)}, nil
		}}
		if proof := w.authenticate(t.Context(), signed.Bytes(), maxTries); proof.Authenticated != proved || !proved && !strings.Contains(proof.Why, "server misbehaving") {
			t.Errorf("after %d failed look-ups: %+v", outages, proof)
		}
	}
}

func TestBackoffDoublesUpToItsBound(t *testing.T) {
	d := duty{config: config.NewLive(config.Default(nil))}
	for earlier, want := range map[int]time.Duration{0: 5 * time.Second, 3: 40 * time.Second, 1000: maxPause} {
		if got := d.backoff(earlier, maxPause); got != want {
			t.Errorf("after %d failures: %s, want %s", earlier, got, want)
		}
	}
}
