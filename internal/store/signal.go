package store

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"time"

	"agenticmail/internal/sys/wait"
)

// Topic names a kind of change. A signal only says "look again": it carries
// nothing, and several may arrive as one.
type Topic string

// The topics that are about no single row.
const (
	// Work: a turn may be able to start.
	Work Topic = "work"
	// Accounts: one was added, edited or removed.
	Accounts Topic = "accounts"
	// Requests: one was closed or got a progress note.
	Requests Topic = "requests"
	// Turns: one started or ended.
	Turns Topic = "turns"
	// Transcripts: one has grown.
	Transcripts Topic = "transcripts"
	// Outbound: mail is queued for an outside address.
	Outbound Topic = "outbound"
	// Notices: there is a new one.
	Notices Topic = "notices"
)

// MailOf is the topic of new or changed mail in an account's folders.
func MailOf(account string) Topic { return Topic("mail " + account) }

// TurnOf is the topic of one turn's state.
func TurnOf(id int64) Topic { return Topic("turn " + strconv.FormatInt(id, 10)) }

// Subscribe returns a channel that receives after each commit that touched one
// of the topics. Subscribe first and look second, so as to miss nothing.
func (s *Store) Subscribe(topics ...Topic) (changed <-chan struct{}, cancel func()) {
	return s.signals.subscribe(topics)
}

// Await runs done now and after each change to the topics, until it returns
// true. It waits out a database that is away.
func (s *Store) Await(ctx context.Context, done func(*Tx) bool, topics ...Topic) error {
	changed, cancel := s.Subscribe(topics...)
	defer cancel()
	for {
		var again <-chan time.Time
		if ok, err := Get(ctx, s, done); errors.Is(err, ErrUnavailable) {
			again = time.After(reconnectPause)
		} else if ok || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-again:
		case <-s.closing:
			return ErrUnavailable
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

type signals struct {
	mu          sync.Mutex
	subscribers map[Topic]map[chan struct{}]bool
}

func (s *signals) subscribe(topics []Topic) (<-chan struct{}, func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.subscribers == nil {
		s.subscribers = map[Topic]map[chan struct{}]bool{}
	}
	ch := make(chan struct{}, 1)
	for _, topic := range topics {
		if s.subscribers[topic] == nil {
			s.subscribers[topic] = map[chan struct{}]bool{}
		}
		s.subscribers[topic][ch] = true
	}
	return ch, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, topic := range topics {
			if delete(s.subscribers[topic], ch); len(s.subscribers[topic]) == 0 {
				delete(s.subscribers, topic)
			}
		}
	}
}

func (s *signals) send(topics ...Topic) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, topic := range topics {
		notify(s.subscribers[topic])
	}
}

func (s *signals) sendAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, subscribers := range s.subscribers {
		notify(subscribers)
	}
}

func notify(subscribers map[chan struct{}]bool) {
	for ch := range subscribers {
		wait.Signal(ch)
	}
}
