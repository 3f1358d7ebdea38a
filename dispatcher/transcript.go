package dispatcher

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/wait"
)

const (
	// transcriptDelay lets a burst of events share a commit.
	transcriptDelay = 50 * time.Millisecond
	// maxEventText is in characters.
	maxEventText = 16 << 10
	// A transcript ends, with a note, at whichever of these it reaches first.
	maxEvents         = 10_000
	maxTranscriptSize = 8 << 20
	eventsPerWrite    = 200
)

// transcript holds a turn's events, and its count of tokens, until they are stored.
type transcript struct {
	added chan struct{}
	// saving keeps two flushes, and so their events, in order.
	saving sync.Mutex
	// saved is the count of tokens that was last stored.
	saved hosts.Usage

	mu     sync.Mutex
	events []store.Event
	used   hosts.Usage
	// total and size count the events so far, stored or not.
	total, size int
	full        bool
}

func (t *transcript) add(turn int64, e hosts.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.full {
		return
	}
	e.Text = fmt.Sprintf("%.*s", maxEventText, e.Text)
	t.total, t.size = t.total+1, t.size+len(e.Text)
	if t.full = t.total > maxEvents || t.size > maxTranscriptSize; t.full {
		e.Kind, e.Text = hosts.Warning, fmt.Sprintf("the transcript ends here, at the limit of %d events or %d MiB; the turn goes on", maxEvents, maxTranscriptSize>>20)
	}
	t.events = append(t.events, store.Event{Turn: turn, Kind: e.Kind, Text: e.Text, At: time.Now()})
	wait.Signal(t.added)
}

func (t *transcript) count(used hosts.Usage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.used = used
	wait.Signal(t.added)
}

// flush hands save the tokens so far and the next events, and keeps the events if it fails.
func (t *transcript) flush(save func([]store.Event, hosts.Usage) error) error {
	t.saving.Lock()
	defer t.saving.Unlock()
	t.mu.Lock()
	events, used := slices.Clone(t.events[:min(len(t.events), eventsPerWrite)]), t.used
	t.mu.Unlock()
	if err := save(events, used); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.saved, t.events = used, t.events[len(events):]; len(t.events) > 0 {
		wait.Signal(t.added)
	}
	return nil
}

func (t *transcript) unsaved() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.events)
}

// saveEvents stores the tokens so far, and as many events as one write takes.
func (t *turnRun) saveEvents(ctx context.Context) error {
	return t.transcript.flush(func(events []store.Event, used hosts.Usage) error {
		if len(events) == 0 && used == t.transcript.saved {
			return nil
		}
		return t.store.WriteIn(ctx, t.ownScope(), func(tx *store.Tx) error {
			tx.AddEvents(events)
			tx.Spend(t.turn.ID, used)
			return nil
		})
	})
}
