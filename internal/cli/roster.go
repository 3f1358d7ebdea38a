package cli

import (
	"context"
	"errors"
	"os"
	"slices"

	"agenticmail/internal/admin"
	"agenticmail/internal/daemon"
	"agenticmail/internal/door/api"
	"agenticmail/internal/store"
)

// liveRoster asks the daemon for the accounts that are not temporary.
func (a *app) liveRoster(ctx context.Context) (roster []store.Account, err error) {
	accounts, err := api.Accounts.Call(ctx, a.client, admin.None{})
	for _, account := range accounts {
		roster = append(roster, store.Account{Name: account.Name, Kind: account.Kind, Host: account.Host, Persona: account.Persona})
	}
	return roster, err
}

// savedRoster is liveRoster for a command that must start nothing. With no
// daemon it reads the store, if there is one yet.
func (a *app) savedRoster(ctx context.Context) ([]store.Account, error) {
	if roster, err := a.liveRoster(ctx); !errors.Is(err, api.ErrNoDaemon) {
		return roster, err
	}
	cfg, err := a.loadConfig()
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(a.home.Store()); err != nil && cfg.Database == "" {
		return nil, nil
	}
	s, err := store.Open(ctx, daemon.StoreOptions(a.home, cfg))
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return store.Get(ctx, s, (*store.Tx).Roster)
}

func hasBridge(roster []store.Account, host string) bool {
	return slices.ContainsFunc(roster, func(a store.Account) bool { return a.Kind == store.Bridge && a.Name == host })
}
