package fake

import (
	"context"
	"errors"
	"strings"

	"agenticmail/internal/admin"
)

// Refused runs an operation, which must fail with an error that holds a text.
func Refused[In, Out any](d *Daemon, operation func(context.Context, *admin.Admin, In) (Out, error), in In, text string) {
	d.t.Helper()
	if _, err := operation(context.Background(), d.Admin, in); err == nil || !strings.Contains(err.Error(), text) {
		d.t.Errorf("%+v gave the error %v, want one with %q", in, err, text)
	}
}

// Fails runs an operation, which must fail with an error of a kind.
func Fails[In, Out any](d *Daemon, operation func(context.Context, *admin.Admin, In) (Out, error), in In, kind error) {
	d.t.Helper()
	if _, err := operation(context.Background(), d.Admin, in); !errors.Is(err, kind) {
		d.t.Errorf("%+v gave the error %v, want one that wraps %q", in, err, kind)
	}
}

// NotFound runs an operation, which must fail with admin.ErrNotFound.
func NotFound[In, Out any](d *Daemon, operation func(context.Context, *admin.Admin, In) (Out, error), in In) {
	d.t.Helper()
	Fails(d, operation, in, admin.ErrNotFound)
}

// As makes an operation act for a caller, in place of the operator.
func As[In, Out any](c admin.Caller, operation func(context.Context, *admin.Admin, In) (Out, error)) func(context.Context, *admin.Admin, In) (Out, error) {
	return func(ctx context.Context, a *admin.Admin, in In) (Out, error) {
		return operation(admin.As(ctx, c), a, in)
	}
}

// Equal fails the test, and lets it go on, unless got is want.
func Equal[T comparable](d *Daemon, what string, got, want T) {
	d.t.Helper()
	if got != want {
		d.t.Errorf("%s = %v, want %v", what, got, want)
	}
}

// Contains fails the test, and lets it go on, unless got holds a text.
func Contains(d *Daemon, what, got, text string) {
	d.t.Helper()
	if !strings.Contains(got, text) {
		d.t.Errorf("%s lacks %q:\n%s", what, text, got)
	}
}
