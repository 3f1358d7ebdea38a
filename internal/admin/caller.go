package admin

import (
	"context"
	"errors"
	"fmt"

	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

// Caller is whom an operation acts for. Package access says which operations
// each may call. Those that list or send keep to the caller's own.
type Caller struct {
	// Account is a person's.
	Account string
	// Admin is set if the person is one, and their token is not for one agent.
	Admin bool
	// Token names the token that was used, if any, and To the only agent that it may mail.
	Token, To string
}

type callerKey struct{}

// As gives a context in which operations act for c.
func As(ctx context.Context, c Caller) context.Context { return context.WithValue(ctx, callerKey{}, c) }

// CallerOf gives whom a context acts for. The HTTP listener always says. Without
// that it is the operator, who alone can reach the socket.
func CallerOf(ctx context.Context) Caller {
	if c, ok := ctx.Value(callerKey{}).(Caller); ok {
		return c
	}
	return Caller{Account: store.Operator, Admin: true}
}

// Viewer says which threads the caller sees.
func (c Caller) Viewer() store.Viewer {
	switch {
	case c.Admin:
		return store.Viewer{}
	case c.To != "":
		return store.Viewer{Outsider: post.TokenOutsider(c.Account, c.Token)}
	default:
		return store.Viewer{Person: c.Account}
	}
}

// Sender is the caller as the sender of a mail.
func (c Caller) Sender() post.Sender { return post.Sender{Account: c.Account} }

// ErrForbidden is wrapped by errors about something that the caller may not do.
var ErrForbidden = errors.New("not allowed")

// Forbidden makes an error that wraps ErrForbidden.
func Forbidden(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrForbidden, fmt.Sprintf(format, args...))
}

// Decide runs an answer to an open decision in a write. by is the caller, as the outcome names them.
func Decide(ctx context.Context, a *Admin, id string, answer func(tx *store.Tx, d store.Decision, by string) error) (None, error) {
	return Do(ctx, a, func(tx *store.Tx) error {
		d, err := post.OpenDecision(tx, id)
		if err != nil {
			return err
		}
		return answer(tx, d, post.By(CallerOf(ctx).Account))
	})
}
