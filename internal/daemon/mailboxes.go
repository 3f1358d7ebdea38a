package daemon

import (
	"context"

	"agenticmail/internal/relay"
)

func (d *daemon) wireMailboxes() {
	d.run(func(ctx context.Context) error {
		relay.Run(ctx, d.office)
		return nil
	})
}
