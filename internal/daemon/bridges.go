package daemon

import (
	"context"

	"agenticmail/hosts"
	"agenticmail/internal/install"
	"agenticmail/internal/store"
)

// wireBridges serves the hosts' interactive sessions.
func (d *daemon) wireBridges() {
	for _, host := range d.admin.Hosts {
		if installer, ok := host.(hosts.Installer); ok {
			d.run(func(ctx context.Context) error {
				install.Follow(ctx, d.office.Store, d.admin.Home, installer)
				return nil
			})
		}
	}
}

func (d *daemon) unattended(*store.Tx, string) (store.Session, bool) { return store.Session{}, false }
