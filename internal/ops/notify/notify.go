// Package notify passes the store's notices on to the places that the operator
// has named: mail, webhooks, chats and commands.
//
// What each target is still to be told is in the store. So it outlasts a
// restart, one node sends it, and each target goes at its own pace, apart from
// the turns and from the other targets.
package notify

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"agenticmail/internal/config"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

const (
	// repeatPause is how long after a notification its repeats are only counted.
	repeatPause = 10 * time.Minute
	// maxNoticeAge is the age at which a notice that no node had a target for is no longer news.
	maxNoticeAge = time.Hour
	// giveUpAfter is how long a notice is tried for.
	giveUpAfter = 24 * time.Hour
	// attemptTimeout bounds one attempt. Other nodes keep off for twice as long.
	attemptTimeout = 15 * time.Second
)

// Notifier tells the targets in the config.
type Notifier struct {
	store  *store.Store
	config *config.Live
	office *post.Office
}

// New returns a notifier.
func New(s *store.Store, cfg *config.Live, office *post.Office) *Notifier {
	return &Notifier{store: s, config: cfg, office: office}
}

// Run sends notifications to the targets in the config, as that changes, until
// ctx ends. Without a target it leaves the notices to a node that has one.
func (n *Notifier) Run(ctx context.Context) error {
	s := n.store
	var senders sync.WaitGroup
	senders.Go(func() {
		config.ServeEach(ctx, n.config, targetsOf, func(ctx context.Context, t target) {
			due := func(tx *store.Tx) time.Time {
				next, _ := t.next(tx)
				return next.NotBefore
			}
			s.WhenDue(ctx, "notify "+t.name, due, func() error { return n.sendNext(ctx, t) }, store.Notifications)
		})
	})
	anyTarget := func(cfg *config.Config) []struct{} { return make([]struct{}, min(len(cfg.Notify), 1)) }
	config.ServeEach(ctx, n.config, anyTarget, func(ctx context.Context, _ struct{}) {
		s.WhenDue(ctx, "read the notices", (*store.Tx).OldestNewNotice, func() error { return s.Write(ctx, n.handOut) }, store.Notices)
	})
	senders.Wait()
	return nil
}

// handOut gives each new notice to the targets that want it.
func (n *Notifier) handOut(tx *store.Tx) error {
	targets := targetsOf(n.config.Get())
	tx.ForgetNotifications(tx.Now().Add(-giveUpAfter))
	for _, notice := range tx.TakeNotices(tx.Now().Add(-maxNoticeAge)) {
		topic := topicOf(tx, notice)
		for _, t := range targets {
			if t.wants(notice.Kind) {
				row := tx.Notification(t.key, topic)
				row.Notice = notice.ID
				row.Unsent++
				tx.SaveNotification(&row)
			}
		}
	}
	return nil
}

// topicOf is the same for notices that repeat one another.
func topicOf(tx *store.Tx, notice store.Notice) string {
	switch account, _ := tx.Account(notice.Account); {
	case notice.Kind == store.NoticeTeam:
		return notice.Once
	case notice.Kind == store.NoticeFailed && account.Temporary:
		// Twenty jobs that fail together have twenty names, and most likely one cause.
		return string(notice.Kind)
	default:
		return fmt.Sprint(notice.Kind, " ", notice.Account, " ", notice.Subject)
	}
}

// waitSetting holds the time before which a target has asked to be sent nothing, on any topic.
func (t target) waitSetting() string { return "notify_wait " + t.key }

// next gives the notification that a target is due first, and when.
func (t target) next(tx *store.Tx) (store.Notification, bool) {
	next, ok := tx.NextNotification(t.key)
	if until, _ := time.Parse(time.RFC3339Nano, tx.Setting(t.waitSetting())); ok && until.After(next.NotBefore) {
		next.NotBefore = until
	}
	return next, ok
}

// sendNext claims the notification that a target is due, sends it, and records how that went.
func (n *Notifier) sendNext(ctx context.Context, t target) error {
	var claimed store.Notification
	var notice store.Notice
	err := n.store.Apply(ctx, func(tx *store.Tx) {
		if next, ok := t.next(tx); ok && !next.NotBefore.After(tx.Now()) {
			claimed = next
			claimed.NotBefore = tx.Now().Add(2 * attemptTimeout)
			tx.SaveNotification(&claimed)
			notice, _ = tx.Notice(claimed.Notice)
		}
	})
	if err != nil || claimed.Unsent == 0 {
		return err
	}
	failure := n.send(ctx, t, Event{notice.ID, notice.Kind, notice.Account, notice.Subject, notice.Text, claimed.Unsent, notice.At})
	if failure != nil && ctx.Err() == nil {
		slog.Warn("a notification was not delivered", "target", t.name, "attempt", claimed.Failures+1, "error", failure)
	}
	return n.store.Apply(context.WithoutCancel(ctx), func(tx *store.Tx) {
		if refused, ok := errors.AsType[*refusal](failure); ok && refused.wait > 0 {
			tx.SetSetting(t.waitSetting(), tx.Now().Add(refused.wait).Format(time.RFC3339Nano))
		}
		row := tx.Notification(claimed.Target, claimed.Topic) // repeats may have come meanwhile
		if failure == nil || tx.Now().Sub(notice.At) > giveUpAfter {
			row.Unsent, row.Failures, row.NotBefore = max(0, row.Unsent-claimed.Unsent), 0, tx.Now().Add(repeatPause)
		} else {
			backoff := max(time.Duration(n.config.Get().Dispatcher.Backoff), time.Second/10)
			row.NotBefore = tx.Now().Add(min(backoff<<min(row.Failures, 16), repeatPause))
			row.Failures++
		}
		tx.SaveNotification(&row)
	})
}

// Trial is how a test notification fared with one target.
type Trial struct {
	Target string `json:"target"`
	// Error is empty if the target took it.
	Error string `json:"error"`
}

// Test sends every target a notification at once, whatever events it wants.
func (n *Notifier) Test(ctx context.Context) []Trial {
	event := Event{Kind: "test", Subject: "A test notification", Detail: "Notifications reach you here.", Count: 1, At: time.Now()}
	targets := targetsOf(n.config.Get())
	trials := make([]Trial, len(targets))
	var sending sync.WaitGroup
	for i, t := range targets {
		trials[i].Target = t.name
		sending.Go(func() {
			if err := n.send(ctx, t, event); err != nil {
				trials[i].Error = err.Error()
			}
		})
	}
	sending.Wait()
	return trials
}
