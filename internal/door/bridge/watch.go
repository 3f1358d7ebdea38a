package bridge

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"agenticmail/internal/config"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/proc"
	"agenticmail/internal/sys/wait"
	"agenticmail/internal/work"
)

const (
	// batch bounds the mail that one write settles. It is more than an
	// unattended turn takes, so that none takes mail which is yet to be settled.
	batch = 200
	// grace gives a tool call that waits for a mail the time to take it.
	grace = time.Second
)

// assessment says what to do about a bridge's pending mail. Its zero value is to do nothing.
type assessment struct {
	// stale is mail that is still pending, with the reason why it need not be.
	stale []store.Delivery
	// again is when to look once more, if time alone may change things.
	again time.Duration
	// resume is the session to continue unattended.
	resume store.BridgeSession
	// unheard is the mail to tell the operator of, and obstacle why no session is continued for it.
	unheard  store.Delivery
	obstacle string
}

// assess decides what is to be done about a bridge's pending mail.
func (b *Bridge) assess(tx *store.Tx) assessment {
	account, _ := tx.Account(b.name)
	pending := tx.OldestPending(b.name, batch)
	if account.Kind != store.Bridge || len(pending) == 0 {
		return assessment{}
	}
	heard, oldest := tx.HeardUID(b.name), pending[0]
	var stale []store.Delivery
	for _, d := range pending {
		if d.Reason = settledAs(d, heard); d.Reason != "" {
			stale = append(stale, d)
		}
	}
	if len(stale) > 0 {
		return assessment{stale: stale}
	}
	cfg := b.config.Get()
	if cfg.BridgeWake(b.name) == config.BridgeOff {
		return assessment{}
	}
	if _, busy := tx.BusyTurn(b.name); busy {
		return assessment{again: lifeCheck}
	}
	mail, _ := tx.Mail(oldest.Mail)
	if young := grace - tx.Now().Sub(mail.StoredAt); young > 0 {
		return assessment{again: young}
	}
	sessions := slices.DeleteFunc(tx.BridgeSessions(b.name, keepSessions), func(s store.BridgeSession) bool { return !oldest.IsFor(s.Workspace) })
	if slices.ContainsFunc(sessions, func(s store.BridgeSession) bool { return b.handledBy(tx, s, s.ID == sessions[0].ID) }) {
		return assessment{again: lifeCheck}
	}
	if cfg.BridgeWake(b.name) == config.BridgeNotify {
		return assessment{unheard: oldest}
	}
	if obstacle := b.whyNotResume(tx, account, sessions); obstacle != "" {
		return assessment{unheard: oldest, obstacle: obstacle, again: time.Duration(cfg.Dispatcher.Sweep)}
	}
	return assessment{resume: sessions[0], again: time.Duration(cfg.Dispatcher.Sweep)}
}

// node names this machine among those that share the store. A lone one
// needs no name, and so may change it.
func (b *Bridge) node() string {
	if b.store.Shared() {
		return b.config.Get().Node
	}
	return ""
}

// handledBy reports whether a session will handle the mail: either it is
// open here, or it is the last one used and its own node is running.
func (b *Bridge) handledBy(tx *store.Tx, s store.BridgeSession, last bool) bool {
	if s.Node == b.node() {
		return s.PID != 0 && proc.Alive(s.PID, s.Born) && b.host.Holds(s.ID, s.Transcript)
	}
	node, _ := tx.Node(s.Node)
	return last && node.AliveUntil.After(tx.Now())
}

func (b *Bridge) whyNotResume(tx *store.Tx, account store.Account, sessions []store.BridgeSession) string {
	limits := b.config.Get().Dispatcher
	since := tx.Now().Add(-time.Duration(limits.WakeWindow))
	if account.PromptedAt.After(since) {
		since = account.PromptedAt
	}
	switch daily := account.Persona.DailyTokens; {
	case account.Stopped:
		return "the account " + account.Name + " is stopped"
	case !slices.Contains(limits.Hosts, account.Host):
		return account.Host + " is not among dispatcher.hosts"
	case len(sessions) == 0:
		return "the mail hook has reported none"
	case sessions[0].Node != b.node():
		return "it is on a node that is not running"
	case !isFolder(sessions[0].Workspace):
		return "its folder is gone"
	case tx.SettledTurnsSince(account.Name, since) >= limits.MaxWakesPerThread:
		return fmt.Sprintf("it has had %d such turns since you last typed in it (max_wakes_per_thread)", limits.MaxWakesPerThread)
	case daily > 0 && tx.TokensSince(account.Name, tx.Now().Add(-24*time.Hour)) >= daily:
		return fmt.Sprintf("it has used its %d tokens within 24 hours (daily_tokens)", daily)
	default:
		return ""
	}
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Unattended gives the session that a turn may continue now, for the mail that
// waits. It follows from the store and the machine's processes alone.
func (b *Bridge) Unattended(tx *store.Tx) (store.Session, bool) {
	last := b.assess(tx).resume
	return store.Session{ID: last.ID, Workspace: last.Workspace}, last.ID != ""
}

// Watch handles the bridge's pending mail until ctx ends. With none, it sleeps.
func (b *Bridge) Watch(ctx context.Context) error {
	changed, unsubscribe := b.store.Subscribe(store.MailOf(b.name))
	defer unsubscribe()
	for {
		began := time.Now()
		now, err := store.Get(ctx, b.store, b.assess)
		if err == nil && (len(now.stale) > 0 || now.resume.ID != "" || now.unheard.ID != 0) {
			err = b.store.Write(ctx, func(tx *store.Tx) error { return b.act(tx, now) })
		}
		if err != nil && ctx.Err() == nil {
			slog.Error("cannot handle a bridge's mail", "bridge", b.name, "error", err)
			now.again = lifeCheck
		}
		if len(now.stale) == batch { // so that the hooks' writes seldom wait for a long backlog
			wait.Sleep(ctx, wait.RestAfter(time.Since(began)))
		}
		if !wait.For(ctx, changed, now.again) {
			return nil
		}
	}
}

func (b *Bridge) act(tx *store.Tx, now assessment) error {
	for _, d := range now.stale {
		work.Heard(tx, d.ID, d.Reason)
	}
	if now.resume.ID != "" {
		tx.Signal(store.Work)
	}
	if d, _ := tx.Delivery(now.unheard.ID); d.Wake != store.Pending {
		return nil
	}
	mail, _ := tx.Mail(now.unheard.Mail)
	return b.office.Tell(tx, store.Notice{
		// The oldest mail stays the oldest until a session comes.
		Once: fmt.Sprint("bridge ", now.unheard.ID), Kind: store.NoticeBridge, Account: b.name, About: mail.ID,
		Subject: "Mail is waiting for a " + b.name + " session",
		Text: text("waiting", struct {
			Bridge, Obstacle string
			Mail             store.Mail
		}{b.name, now.obstacle, mail}),
	})
}
