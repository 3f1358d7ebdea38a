package status

import (
	"context"

	"agenticmail/internal/admin"
	"agenticmail/internal/config"
	"agenticmail/internal/settle"
	"agenticmail/internal/store"
)

// Reload applies the config file without a restart, and gives the dispatcher's settings.
func Reload(ctx context.Context, a *admin.Admin, _ admin.None) (config.Dispatcher, error) {
	next, err := a.Config.Reload(a.Home)
	if err != nil {
		return config.Dispatcher{}, err
	}
	return admin.Write(ctx, a, func(tx *store.Tx) (config.Dispatcher, error) {
		tx.Signal(store.Work)
		tx.Signal(store.Outbound) // a removed mailbox leaves its queue to another
		return next.Dispatcher, nil
	})
}

// Stop makes the daemon drain and exit.
func Stop(_ context.Context, a *admin.Admin, _ admin.None) (admin.None, error) {
	a.Shutdown()
	return admin.None{}, nil
}

// Pause stops new turns on every node. Those that run go on.
func Pause(ctx context.Context, a *admin.Admin, _ admin.None) (admin.None, error) {
	return admin.Do(ctx, a, func(tx *store.Tx) error {
		tx.SetPaused(true)
		return nil
	})
}

// Unpause lets turns start again, on waiting hosts too.
func Unpause(ctx context.Context, a *admin.Admin, _ admin.None) (admin.None, error) {
	for host := range a.Hosts {
		a.Sandbox().Checker(host).Retry(ctx)
	}
	return admin.Do(ctx, a, func(tx *store.Tx) error {
		tx.SetPaused(false)
		settle.ResumeHosts(tx, func(store.HostWait) bool { return true })
		return nil
	})
}
