// Package mailbox connects existing mailboxes: it watches each over IMAP for
// mail to our accounts, and sends the outgoing queue through its SMTP server.
//
// Watching and sending are duties that one node holds at a time. A node whose
// try fails lets go of the duty while it backs off, so that another may do
// better. Whom a mail is for, and who is trusted, is for package post to say.
package mailbox

import (
	"context"
	_ "embed"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"agenticmail/internal/config"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/wait"
	"agenticmail/internal/text/templates"
)

const (
	// maxPause is the longest wait before a server is tried again.
	maxPause = 5 * time.Minute
	// reportOutageAfter is how long a server may be away before the operator is told.
	reportOutageAfter = 10 * time.Minute
)

// errTaken ends a try at a duty that another node holds.
var errTaken = errors.New("another node has the mailbox")

//go:embed texts.tmpl
var textsSource string

// text fills in one of the notices about a mailbox.
var text = templates.From(textsSource, nil)

// Run serves the mailboxes in the config, as that changes, until ctx ends.
func Run(ctx context.Context, s *store.Store, cfg *config.Live, office *post.Office) {
	config.ServeEach(ctx, cfg, func(c *config.Config) []config.Mailbox { return c.Mailboxes }, func(ctx context.Context, box config.Mailbox) {
		w := watcher{duty: duty{store: s, config: cfg, office: office, box: box, kind: store.WatchDuty}, lookupTXT: net.DefaultResolver.LookupTXT}
		out := sender{duty{store: s, config: cfg, office: office, box: box, kind: store.SendDuty}}
		var duties sync.WaitGroup
		duties.Go(func() { w.repeat(ctx, w.watch) })
		duties.Go(func() { out.repeat(ctx, out.send) })
		duties.Wait()
	})
}

// duty is this node's side of a store.MailboxDuty.
type duty struct {
	store  *store.Store
	config *config.Live
	office *post.Office
	box    config.Mailbox
	kind   store.DutyKind
	// fence is that of this node's claim, and 0 without one.
	fence int64
	// failures counts the tries since the last that got anywhere.
	failures int
}

// repeat tries the duty again and again until ctx ends. A try claims the duty
// when it needs it, and has it no longer once it returns.
func (d *duty) repeat(ctx context.Context, try func(context.Context) error) {
	for ctx.Err() == nil {
		reloaded := d.config.Replaced()
		err := try(ctx)
		var pause time.Duration
		switch {
		case err == nil, ctx.Err() != nil:
			err = nil
		case errors.Is(err, errTaken):
			pause, err = time.Duration(d.config.Get().Dispatcher.Lease)/4, nil
		default:
			pause = d.backoff(d.failures, maxPause)
			d.failures++
			slog.Warn("cannot use a mailbox", "mailbox", d.box.Address, "duty", d.kind, "error", err, "retry", pause)
		}
		d.release(context.WithoutCancel(ctx), err)
		if pause > 0 {
			wait.For(ctx, reloaded, pause) // with a reload, the operator may have fixed the cause
		}
	}
}

// backoff is the wait after a failure that follows so many others.
func (d *duty) backoff(earlier int, longest time.Duration) time.Duration {
	pause := max(time.Duration(d.config.Get().Dispatcher.Backoff), 10*time.Millisecond)
	for ; earlier > 0 && pause < longest; earlier-- {
		pause *= 2
	}
	return min(pause, longest)
}

// claim takes the duty, or fails with errTaken.
func (d *duty) claim(ctx context.Context) error {
	node, fence := d.config.Get().Node, int64(0)
	err := d.store.Write(ctx, func(tx *store.Tx) error {
		row := tx.MailboxDuty(d.box.Address, d.kind)
		if !tx.MailboxDutyFree(row, node) {
			return errTaken
		}
		fence = row.Fence + 1
		row.Node, row.Fence, row.Working = node, fence, false
		tx.SaveMailboxDuty(&row)
		return nil
	})
	if err == nil {
		d.fence = fence
	}
	return err
}

// held fails with errTaken once another node has claimed the duty.
func (d *duty) held(tx *store.Tx) error {
	if tx.MailboxDuty(d.box.Address, d.kind).Fence != d.fence {
		return errTaken
	}
	return nil
}

// write commits fn's changes only if this node still holds the duty.
func (d *duty) write(ctx context.Context, fn func(*store.Tx) error) error {
	return d.store.Write(ctx, func(tx *store.Tx) error {
		if err := d.held(tx); err != nil {
			return err
		}
		return fn(tx)
	})
}

// working records that the server works, which ends any outage.
func (d *duty) working(ctx context.Context) error {
	d.failures = 0
	return d.write(ctx, func(tx *store.Tx) error {
		row := tx.MailboxDuty(d.box.Address, d.kind)
		row.Working, row.Fault, row.Since = true, "", tx.Now()
		tx.SaveMailboxDuty(&row)
		return nil
	})
}

// release gives up the duty, and records the fault that ended the try, if one did.
func (d *duty) release(ctx context.Context, fault error) {
	if d.fence == 0 {
		return
	}
	err := d.write(ctx, func(tx *store.Tx) error {
		row := tx.MailboxDuty(d.box.Address, d.kind)
		row.Node, row.Working = "", false
		if fault != nil {
			if row.Fault == "" {
				row.Since = tx.Now()
			}
			row.Fault = fault.Error()
		}
		tx.SaveMailboxDuty(&row)
		if errors.Is(fault, errSignIn) || fault != nil && tx.Now().Sub(row.Since) >= reportOutageAfter {
			return d.office.ReportOutage(tx, row)
		}
		return nil
	})
	if d.fence = 0; err != nil && !errors.Is(err, errTaken) {
		slog.Error("cannot record a mailbox's state", "mailbox", d.box.Address, "error", err)
	}
}
