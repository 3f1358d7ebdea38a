package store

import "time"

// Notifications is the topic of a change in what a target is due to be told.
const Notifications Topic = "notifications"

// Notification is where one target stands with the notices on one topic.
type Notification struct {
	Target, Topic string
	// Notice is the latest, and Unsent counts it with the others not yet told.
	Notice int64
	Unsent int
	// Failures counts the failed attempts since the last success.
	Failures  int
	NotBefore time.Time
}

func (*Notification) table() string { return "notifications" }

func (n *Notification) columns() []column {
	return []column{
		{"target", &n.Target}, {"topic", &n.Topic}, {"notice", &n.Notice}, {"unsent", &n.Unsent},
		{"failures", &n.Failures}, {"not_before", &n.NotBefore},
	}
}

// Notification gives a target's row for a topic, or a new one that is due now.
func (tx *Tx) Notification(target, topic string) Notification {
	if n, ok := find[Notification](tx, "WHERE target = $1 AND topic = $2", target, topic); ok {
		return n
	}
	return Notification{Target: target, Topic: topic, NotBefore: tx.now}
}

// NextNotification gives the unsent notification that a target is due first.
func (tx *Tx) NextNotification(target string) (Notification, bool) {
	return find[Notification](tx, "WHERE target = $1 AND unsent > 0 ORDER BY not_before, notice LIMIT 1", target)
}

// SaveNotification adds or rewrites a notification.
func (tx *Tx) SaveNotification(n *Notification) {
	upsert(tx, n, 2)
	tx.Signal(Notifications)
}

// ForgetNotifications deletes the rows that no longer hold anything back, and
// those that nobody has tried to send since a time: their target is gone.
func (tx *Tx) ForgetNotifications(untriedSince time.Time) {
	tx.exec("DELETE FROM notifications WHERE unsent = 0 AND not_before < $1 OR not_before < $2", tx.now, untriedSince)
}
