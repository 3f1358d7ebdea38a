package dispatcher

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/store"
)

const (
	// transcriptDelay lets a burst of events share a commit.
	transcriptDelay = 50 * time.Millisecond
	// maxEventText is in characters.
	maxEventText = 16 << 10
)

// transcript holds a turn's events until they are stored.
type transcript struct {
	added chan struct{}
	// saving keeps two flushes, and so their events, in order.
	saving sync.Mutex

	mu     sync.Mutex
	events []store.Event
}

func (t *transcript) add(turn int64, e hosts.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.events = append(t.events, store.Event{Turn: turn, Kind: e.Kind, Text: fmt.Sprintf("%.*s", maxEventText, e.Text), At: time.Now()})
	select {
	case t.added <- struct{}{}:
	default:
	}
}

// flush hands save the events so far, and keeps them if it fails.
func (t *transcript) flush(save func([]store.Event) bool) {
	t.saving.Lock()
	defer t.saving.Unlock()
	t.mu.Lock()
	events := slices.Clone(t.events)
	t.mu.Unlock()
	if save(events) {
		t.mu.Lock()
		t.events = t.events[len(events):]
		t.mu.Unlock()
	}
}
