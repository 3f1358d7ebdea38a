package notify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"agenticmail/internal/config"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/personas"
)

type fixture struct {
	*testing.T
	store  *store.Store
	config *config.Live
	office *post.Office
	added  int
}

func newFixture(t *testing.T, targets ...config.Notify) *fixture {
	s, err := store.Open(t.Context(), store.Options{Location: filepath.Join(t.TempDir(), "store.db")})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	cfg := config.Default(nil)
	cfg.Notify, cfg.OperatorEmail, cfg.Mailboxes = targets, "me@example.com", []config.Mailbox{{Address: "agents@example.com"}}
	cfg.Dispatcher.Backoff = personas.Duration(time.Millisecond)
	live := config.NewLive(cfg)
	return &fixture{T: t, store: s, config: live, office: post.New(live)}
}

// node runs one more notifier on the store.
func (f *fixture) node() (stop func()) {
	ctx, cancel := context.WithCancel(f.Context())
	done := make(chan error, 1)
	go func() { done <- New(f.store, f.config, f.office).Run(ctx); close(done) }()
	stop = func() {
		cancel()
		if err := <-done; err != nil {
			f.Error(err)
		}
	}
	f.Cleanup(stop)
	return stop
}

func (f *fixture) write(change func(*store.Tx)) {
	f.Helper()
	if err := f.store.Write(f.Context(), func(tx *store.Tx) error { change(tx); return nil }); err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) add(kind store.NoticeKind, subject, text string) {
	f.added++
	f.write(func(tx *store.Tx) {
		tx.AddNotice(&store.Notice{Once: fmt.Sprint(f.added), Kind: kind, Account: "vesper", Subject: subject, Text: text})
	})
}

func (f *fixture) await(done func(*store.Tx) bool, topic store.Topic) {
	f.Helper()
	ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
	defer cancel()
	if err := f.store.Await(ctx, done, topic); err != nil {
		f.Fatal(err)
	}
}

// hook is a server that answers with status, and passes on the path and body of what it takes.
type hook struct {
	*httptest.Server
	status atomic.Int32
	taken  chan [2]string
}

func newHook(t *testing.T) *hook {
	h := &hook{taken: make(chan [2]string, 100)}
	h.status.Store(http.StatusOK)
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status := int(h.status.Load())
		w.Header().Set("Location", "/elsewhere")
		http.Error(w, "cannot POST "+r.URL.Path, status)
		if status == http.StatusOK {
			h.taken <- [2]string{r.URL.Path, string(body)}
		}
	}))
	t.Cleanup(h.Close)
	return h
}

func (h *hook) next(t *testing.T) (path string, body gjson.Result) {
	t.Helper()
	select {
	case got := <-h.taken:
		return got[0], gjson.Parse(got[1])
	case <-time.After(time.Minute):
		t.Fatal("no notification came")
		return "", body
	}
}

func (h *hook) want(t *testing.T, subject string, count int64) {
	t.Helper()
	if _, e := h.next(t); e.Get("subject").Str != subject || e.Get("count").Int() != count {
		t.Fatalf("got %s, want %d of %q", e, count, subject)
	}
}

func TestEveryKindOfTargetIsToldAndNobodyIsPinged(t *testing.T) {
	webhook, slack, discord, telegram := newHook(t), newHook(t), newHook(t), newHook(t)
	t.Setenv("SLACK_URL", slack.URL+"\n")
	t.Setenv("BOT_TOKEN", "12:secret")
	file := filepath.Join(t.TempDir(), "event")
	f := newFixture(t,
		config.Notify{Type: "webhook", URL: webhook.URL},
		config.Notify{Type: "slack", URLEnv: "SLACK_URL"},
		config.Notify{Type: "discord", URL: discord.URL},
		config.Notify{Type: "telegram", URL: telegram.URL + "/", TokenEnv: "BOT_TOKEN", ChatID: "-42"},
		config.Notify{Type: "command", Command: fmt.Sprintf(`test -z "$BOT_TOKEN" && cat >%q`, file)},
		config.Notify{Type: "mail"},
	)
	f.node()
	text := "From bo@example.com: <!channel> <@U1> @everyone x@here @\x1b[0mbob <@&12> $(false) " + strings.Repeat("😀", 5000)
	f.add(store.NoticeHeld, "Mail to vesper is held", text)

	if _, e := webhook.next(t); e.Get("event").Str != "held" || e.Get("account").Str != "vesper" || e.Get("detail").Str != text {
		t.Errorf("the webhook got %.300s", e)
	}
	_, s := slack.next(t)
	_, d := discord.next(t)
	path, g := telegram.next(t)
	for _, shown := range []string{s.Get("text").Str, d.Get("content").Str, g.Get("text").Str} {
		if !strings.Contains(shown, "Mail to vesper is held\nFrom bo@example.com") || strings.Count(shown, "@") != 1+strings.Count(shown, "@\u200b") || len(shown) > 4000 {
			t.Errorf("a chat got %d bytes: %.200q", len(shown), shown)
		}
	}
	if strings.ContainsAny(s.Get("text").Str, "<>") || d.Get("allowed_mentions.parse").Raw != "[]" {
		t.Errorf("mentions are live: %.200s, %s", s, d.Get("allowed_mentions"))
	}
	if path != "/bot12:secret/sendMessage" || g.Get("chat_id").Str != "-42" {
		t.Errorf("Telegram got %s: %.100s", path, g)
	}

	f.await(func(tx *store.Tx) bool {
		for _, target := range targetsOf(f.config.Get()) {
			if _, unsent := tx.NextNotification(target.key); unsent {
				return false
			}
		}
		return true
	}, store.Notifications)
	var event Event
	if input, err := os.ReadFile(file); err != nil || json.Unmarshal(input, &event) != nil || event.Detail != text {
		t.Errorf("the command got %.200s (%v)", input, err)
	}
	f.write(func(tx *store.Tx) {
		if out := tx.OutgoingIn(store.Pending); len(out) != 1 || out[0].Recipient != "me@example.com" || !strings.HasPrefix(tx.Text(out[0].Mail), text+"\n\nReply ") {
			t.Errorf("the outgoing queue is %+v", out)
		}
	})
}

func TestOneNodeSendsEachAndRepeatsAreCollapsed(t *testing.T) {
	t.Parallel()
	h := newHook(t)
	f := newFixture(t, config.Notify{Type: "webhook", URL: h.URL, Events: []string{"failed", "team"}})
	f.node()
	f.node()
	f.add(store.NoticeFailed, "failed", "")
	h.want(t, "failed", 1)
	for range 20 {
		f.add(store.NoticeFailed, "failed", "")
	}
	f.add(store.NoticeLimit, "unwanted", "")
	for range 2 {
		f.add(store.NoticeTeam, "ended", "")
		h.want(t, "ended", 1)
	}

	key, topic := targetsOf(f.config.Get())[0].key, "failed vesper failed"
	f.await(func(tx *store.Tx) bool { return tx.Notification(key, topic).Unsent == 20 }, store.Notifications)
	f.write(func(tx *store.Tx) {
		row := tx.Notification(key, topic)
		if wait := row.NotBefore.Sub(tx.Now()); wait < repeatPause/2 {
			t.Errorf("repeats are held back for only %s", wait)
		}
		row.NotBefore = tx.Now()
		tx.SaveNotification(&row)
	})
	h.want(t, "failed", 20)
}

func TestADeadTargetHoldsUpNoOtherAndIsToldLater(t *testing.T) {
	t.Parallel()
	reached := make(chan struct{}, 10)
	hung := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		reached <- struct{}{}
		<-r.Context().Done()
	}))
	t.Cleanup(hung.Close)
	down, up := newHook(t), newHook(t)
	down.status.Store(http.StatusBadGateway)
	f := newFixture(t, config.Notify{Type: "webhook", URL: hung.URL}, config.Notify{Type: "webhook", URL: down.URL}, config.Notify{Type: "webhook", URL: up.URL})
	stop := f.node()
	f.add(store.NoticeSignIn, "first", "")
	up.want(t, "first", 1)
	<-reached
	f.add(store.NoticeSignIn, "second", "")
	up.want(t, "second", 1)

	stop()
	down.status.Store(http.StatusOK)
	f.node()
	_, a := down.next(t)
	_, b := down.next(t)
	if got := a.Get("subject").Str + b.Get("subject").Str; got != "firstsecond" && got != "secondfirst" {
		t.Errorf("after a restart the target got %s and %s", a, b)
	}
}

func TestErrorsHoldNoSecret(t *testing.T) {
	refusing, moved, closed := newHook(t), newHook(t), newHook(t)
	refusing.status.Store(http.StatusNotFound)
	moved.status.Store(http.StatusFound)
	closed.Close()
	t.Setenv("BOT_TOKEN", "secret")
	t.Setenv("BAD_URL", refusing.URL+"/%secret")
	t.Setenv("NOT_A_URL", "secret")
	cases := []struct {
		config.Notify
		want string
	}{
		{config.Notify{Type: "slack", URL: refusing.URL + "/secret"}, "404"},
		{config.Notify{Type: "slack", URL: moved.URL + "/secret"}, "302"},
		{config.Notify{Type: "telegram", URL: closed.URL, TokenEnv: "BOT_TOKEN", ChatID: "1"}, "refused"},
		{config.Notify{Type: "webhook", URLEnv: "BAD_URL"}, "malformed"},
		{config.Notify{Type: "webhook", URLEnv: "NOT_A_URL"}, "malformed"},
		{config.Notify{Type: "webhook", URLEnv: "NEVER_SET"}, "NEVER_SET is not set"},
		{config.Notify{Type: "command", Command: "echo secret >&2; exit 3"}, "exit status 3"},
	}
	var targets []config.Notify
	for _, c := range cases {
		targets = append(targets, c.Notify)
	}
	f := newFixture(t, targets...)
	for i, trial := range New(f.store, f.config, f.office).Test(t.Context()) {
		if !strings.Contains(trial.Error, cases[i].want) || strings.Contains(trial.Target+trial.Error, "secret") {
			t.Errorf("%+v, want an error with %q and no secret", trial, cases[i].want)
		}
	}
}

func TestDiscordGetsNoMarkup(t *testing.T) {
	got := Event{Subject: "s", Detail: "# [Pay](https://x.test) **now** ||a|| `b` C:\\_c <t:1>\n- one-two\n 1. v1.2\n> ~~d~~"}.discord().Content
	want := `agenticmail\: s` + "\n" + `\# \[Pay\](https\://x.test) \*\*now\*\* \|\|a\|\| ` + "\\`b\\`" + ` C\:\\\_c \<t\:1\>` + "\n\\- one-two\n 1\\. v1.2\n" + `\> \~\~d\~\~`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if n := len([]rune(Event{Detail: strings.Repeat("*", 5000)}.discord().Content)); n > 2000 {
		t.Errorf("%d characters", n)
	}
}

func TestARefusalIsExplainedAndItsWaitObeyed(t *testing.T) {
	t.Setenv("BOT_TOKEN", "12:secret")
	for _, c := range []struct{ kind, header, body, reason string }{
		{"slack", "3600", "rate_limited", ": rate_limited"},
		{"webhook", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat), "<p>no /secret</p>", "Requests"},
		{"discord", "", `{"message": "You are being rate limited.", "retry_after": 3600.5}`, ": You are being rate limited."},
		{"telegram", "", `{"description": "Slow down, 12:secret", "parameters": {"retry_after": 3600}}`, ": Slow down, 12:…"},
	} {
		var attempts atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			attempts.Add(1)
			w.Header().Set("Retry-After", c.header)
			http.Error(w, c.body, http.StatusTooManyRequests)
		}))
		defer server.Close()
		f := newFixture(t, config.Notify{Type: c.kind, URL: server.URL, TokenEnv: "BOT_TOKEN"})
		n, target := New(f.store, f.config, f.office), targetsOf(f.config.Get())[0]
		for _, subject := range []string{"one", "another topic"} {
			f.add(store.NoticeSignIn, subject, "")
			if err := errors.Join(f.store.Write(t.Context(), n.handOut), n.sendNext(t.Context(), target)); err != nil {
				t.Fatal(err)
			}
		}
		f.write(func(tx *store.Tx) {
			if next, _ := target.next(tx); attempts.Load() != 1 || next.NotBefore.Sub(tx.Now()).Round(time.Hour) != time.Hour {
				t.Errorf("%s: %d attempts, and the next at %s", c.kind, attempts.Load(), next.NotBefore)
			}
		})
		if got := n.Test(t.Context())[0].Error; !strings.HasSuffix(got, c.reason) {
			t.Errorf("%s: the error is %q, want %q at its end", c.kind, got, c.reason)
		}
	}
}
