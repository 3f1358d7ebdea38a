package config

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"agenticmail/hosts"
	"agenticmail/internal/home"
)

// Live holds the settings of a running daemon, which a reload replaces.
type Live struct {
	current atomic.Pointer[version]
	// reloading keeps an older reading of the file from replacing a newer one.
	reloading sync.Mutex
	// made are the daemon's hosts.
	made map[string]hosts.Host
}

type version struct {
	config   *Config
	replaced chan struct{}
}

// NewLive starts with cfg.
func NewLive(cfg *Config) *Live {
	l := new(Live)
	l.Set(cfg)
	return l
}

// Offer applies [Config.Offer] to the settings before anything uses them, and again at each reload.
func (l *Live) Offer(made map[string]hosts.Host) {
	l.made = made
	l.Get().Offer(made)
}

// Get gives the current settings. Callers do not change them.
func (l *Live) Get() *Config { return l.current.Load().config }

// Set applies cfg to all that follows.
func (l *Live) Set(cfg *Config) {
	if old := l.current.Swap(&version{cfg, make(chan struct{})}); old != nil {
		close(old.replaced)
	}
}

// Replaced is closed by the next Set.
func (l *Live) Replaced() <-chan struct{} { return l.current.Load().replaced }

// Retry has whatever waits for Replaced try again, under the same settings.
func (l *Live) Retry() {
	l.reloading.Lock()
	defer l.reloading.Unlock()
	l.Set(l.Get())
}

// Reload applies what the config file now says, except for the keys that a
// daemon builds on at its start. A file with a fault changes nothing.
func (l *Live) Reload(dir home.Dir) (*Config, error) {
	l.reloading.Lock()
	defer l.reloading.Unlock()
	running := l.Get()
	next, err := Load(dir, running.builtIn)
	if err != nil {
		return nil, err
	}
	next.Domain, next.Database, next.Node, next.Listen, next.TLS = running.Domain, running.Database, running.Node, running.Listen, running.TLS
	if l.made != nil {
		next.Offer(l.made)
	}
	l.Set(next)
	return next, nil
}

// ServeEach keeps serve running for each item that list finds in the settings,
// until ctx ends. After a reload, an item that is the same runs on. One that
// has changed or gone has ended before any new one starts.
func ServeEach[T any](ctx context.Context, l *Live, list func(*Config) []T, serve func(context.Context, T)) {
	type service struct {
		item T
		stop context.CancelFunc
		done chan struct{}
	}
	var running []service
	for {
		settings := l.current.Load()
		var wanted []T
		if ctx.Err() == nil {
			wanted = slices.Clone(list(settings.config))
		}
		var kept, ending []service
		for _, s := range running {
			if i := slices.IndexFunc(wanted, func(item T) bool { return reflect.DeepEqual(item, s.item) }); i >= 0 {
				kept, wanted = append(kept, s), slices.Delete(wanted, i, i+1)
			} else {
				s.stop()
				ending = append(ending, s)
			}
		}
		for _, s := range ending {
			<-s.done
		}
		if running = kept; ctx.Err() != nil && len(running) == 0 {
			return
		}
		for _, item := range wanted {
			own, stop := context.WithCancel(ctx)
			s := service{item, stop, make(chan struct{})}
			running = append(running, s)
			go func() {
				defer close(s.done)
				serve(own, item)
			}()
		}
		select {
		case <-settings.replaced:
		case <-ctx.Done():
		}
	}
}
