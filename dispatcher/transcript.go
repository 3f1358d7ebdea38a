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

// transcript holds a turn's events, and its count of tokens, until they are stored.
type transcript struct {
	added chan struct{}
	// saving keeps two flushes, and so their events, in order.
	saving sync.Mutex

	mu     sync.Mutex
	events []store.Event
	used   hosts.Usage
}

func (t *transcript) add(turn int64, e hosts.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.events = append(t.events, store.Event{Turn: turn, Kind: e.Kind, Text: fmt.Sprintf("%.*s", maxEventText, e.Text), At: time.Now()})
	t.announce()
}

func (t *transcript) count(used hosts.Usage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.used = used
	t.announce()
}

func (t *transcript) announce() {
	select {
	case t.added <- struct{}{}:
	default:
	}
}

// flush hands save the events and tokens so far, and keeps the events if it fails.
func (t *transcript) flush(save func([]store.Event, hosts.Usage) bool) {
	t.saving.Lock()
	defer t.saving.Unlock()
	t.mu.Lock()
	events, used := slices.Clone(t.events), t.used
	t.mu.Unlock()
	if save(events, used) {
		t.mu.Lock()
		t.events = t.events[len(events):]
		t.mu.Unlock()
	}
}
