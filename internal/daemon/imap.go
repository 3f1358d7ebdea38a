package daemon

import (
	"context"

	"agenticmail/internal/imapd"
)

func (d *daemon) wireIMAP() {
	if l := d.listeners.imap; l != nil {
		d.run(func(ctx context.Context) error { return imapd.Serve(ctx, l, d.office.Store, d.guard, d.tls) })
	}
}
