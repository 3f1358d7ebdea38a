// Package admin holds what the operator's operations share. The operations are
// in its subpackages, as functions of a context, an Admin and an input. The API
// serves them to the commands and to scripts, and the web console calls them
// directly. Their types are the JSON that both print.
package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"sync"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/config"
	"agenticmail/internal/email"
	"agenticmail/internal/flow/purge"
	"agenticmail/internal/home"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

// Admin acts for the operator on one running daemon.
type Admin struct {
	Store  *store.Store
	Config *config.Live
	Office *post.Office
	Purger *purge.Purger
	Home   home.Dir
	// Hosts are all that this program knows, by name.
	Hosts map[string]hosts.Host
	// Listening holds the addresses that were really bound.
	Listening config.Listen
	Started   time.Time
	// Life ends when the daemon begins to drain, which Shutdown asks it to do.
	Life     context.Context
	Shutdown func()
	// Logins holds, by address, each mailbox's sign-in that waits for a person.
	Logins sync.Map

	probes probes
}

// None is the input or the output of an operation that has none.
type None struct{}

// Named picks something by its name, or an account by its address.
type Named struct {
	Name string `json:"name"`
}

// ByID picks a thread, a turn or a request.
type ByID struct {
	ID int64 `json:"id"`
}

// Ref picks a decision, held mail, a grant or a job.
type Ref struct {
	ID string `json:"id"`
}

// ErrNotFound is wrapped by errors about something that does not exist.
var ErrNotFound = errors.New("not found")

type notFoundError string

func (e notFoundError) Error() string { return string(e) }
func (notFoundError) Unwrap() error   { return ErrNotFound }

// NotFound makes an error that wraps ErrNotFound and does not say so.
func NotFound(format string, args ...any) error { return notFoundError(fmt.Sprintf(format, args...)) }

// ListenerURL gives a path's URL on this node's HTTP listener, if it has one.
func (a *Admin) ListenerURL(path string) (*url.URL, bool) {
	host, port, err := net.SplitHostPort(a.Listening.HTTP)
	if err != nil {
		return nil, false
	}
	if net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	u := &url.URL{Scheme: "http", Host: net.JoinHostPort(host, port), Path: path}
	if a.Config.Get().TLS.Cert != "" {
		u.Scheme = "https"
	}
	return u, true
}

// LoadAccount finds the account that a name or an address reaches, in a read of its own.
func (a *Admin) LoadAccount(ctx context.Context, name string) (store.Account, error) {
	return Read(ctx, a, func(tx *store.Tx) (store.Account, error) { return a.Office.Account(tx, name) })
}

// HostNames lists the known hosts in order.
func (a *Admin) HostNames() []string { return slices.Sorted(maps.Keys(a.Hosts)) }

// RunsHere reports whether this node's config lists a host.
func (a *Admin) RunsHere(host string) bool {
	return slices.Contains(a.Config.Get().Dispatcher.Hosts, host)
}

// Read gives what fn makes of one snapshot of the store.
func Read[T any](ctx context.Context, a *Admin, fn func(*store.Tx) (T, error)) (T, error) {
	return within(ctx, a.Store.Read, fn)
}

// Write gives what fn returns, once its changes are committed.
func Write[T any](ctx context.Context, a *Admin, fn func(*store.Tx) (T, error)) (T, error) {
	return write(ctx, a.Store.Write, fn)
}

// WriteWith is Write for a function that sends a draft, whose content is encoded and stored first.
func WriteWith[T any](ctx context.Context, a *Admin, d *email.Draft, fn func(*store.Tx) (T, error)) (out T, err error) {
	done, err := post.Prepare(ctx, a.Store, d)
	defer done()
	if err != nil {
		return out, err
	}
	return Write(ctx, a, fn)
}

// Do is Write for an operation that has no output.
func Do(ctx context.Context, a *Admin, fn func(*store.Tx) error) (None, error) {
	return Write(ctx, a, func(tx *store.Tx) (None, error) { return None{}, fn(tx) })
}

// Post is Write for a function that posts mail. Like any in store.WriteIn, it may run twice.
func Post[T any](ctx context.Context, a *Admin, fn func(*store.Tx) (T, error)) (T, error) {
	return write(ctx, a.Store.In(store.Scope{}), fn)
}

func write[T any](ctx context.Context, transact store.Transactor, fn func(*store.Tx) (T, error)) (T, error) {
	return within(ctx, transact, func(tx *store.Tx) (out T, err error) {
		if err := checkExpected(ctx, tx); err != nil {
			return out, err
		}
		return fn(tx)
	})
}

func within[T any](ctx context.Context, transact store.Transactor, fn func(*store.Tx) (T, error)) (T, error) {
	var out T
	err := transact(ctx, func(tx *store.Tx) (err error) {
		out, err = fn(tx)
		return err
	})
	return out, err
}

// Each converts a list, giving JSON's [] and not null for an empty one.
func Each[From, To any](from []From, convert func(From) To) []To {
	to := make([]To, len(from))
	for i, v := range from {
		to[i] = convert(v)
	}
	return to
}
