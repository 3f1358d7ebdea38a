package install

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/home"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/wait"
	"agenticmail/personas"
)

// AgentsOf gives the personas that a host has agent files for.
func AgentsOf(host string, roster []store.Account) (agents []personas.Persona) {
	for _, account := range roster {
		if account.Kind == store.Agent && account.Host == host {
			account.Persona.Name = account.Name
			agents = append(agents, account.Persona)
		}
	}
	return agents
}

// AgentsCurrent reports whether the files in agentsDir are those of agents.
func (t Target) AgentsCurrent(agentsDir string, agents []personas.Persona) (bool, error) {
	plan, err := t.Host.PlanAgents(agentsDir, subagents(agents))
	return len(plan.Changes) == 0, err
}

// RefreshAgents makes the agent files match agents wherever this home has been
// installed into host, whatever the caller's environment. It makes no backup,
// as the files are derived.
func RefreshAgents(dir home.Dir, host hosts.Installer, agents []personas.Persona) (Result, error) {
	return transact(dir, false, func(tx *transaction) error {
		var faults []error
		for _, record := range tx.receipt.existing() {
			if record.Host != host.Name() {
				continue
			}
			plan, err := host.PlanAgents(record.AgentsDir, subagents(agents))
			if err == nil {
				err = tx.apply(plan)
			}
			faults = append(faults, err)
		}
		return errors.Join(faults...)
	})
}

// Follow keeps a host's agent files true to the accounts until ctx ends.
func Follow(ctx context.Context, s *store.Store, dir home.Dir, host hosts.Installer) {
	changed, unsubscribe := s.Subscribe(store.Accounts)
	defer unsubscribe()
	f := follower{store: s, home: dir, host: host}
	for {
		began := time.Now()
		if err := f.refresh(ctx); err != nil && ctx.Err() == nil {
			slog.Error("cannot bring the agent files up to date", "host", host.Name(), "error", err)
		}
		// A refresh reads every account, so a stream of changes must not run it back to back.
		if !wait.Sleep(ctx, time.Since(began)) || !wait.For(ctx, changed, 0) {
			return
		}
	}
}

// follower remembers what it last wrote, since most changes to the accounts,
// such as those of temporary ones, touch no file.
type follower struct {
	store *store.Store
	home  home.Dir
	host  hosts.Installer

	records []Record
	agents  []personas.Persona
}

func (f *follower) refresh(ctx context.Context) error {
	records, err := Records(f.home)
	if !slices.ContainsFunc(records, func(r Record) bool { return r.Host == f.host.Name() }) {
		f.records = nil
		return err
	}
	roster, err := store.Get(ctx, f.store, (*store.Tx).Roster)
	agents := AgentsOf(f.host.Name(), roster)
	if err != nil || slices.Equal(records, f.records) && reflect.DeepEqual(agents, f.agents) {
		return err
	}
	if _, err := RefreshAgents(f.home, f.host, agents); err != nil {
		f.records = nil
		return err
	}
	f.records, f.agents = records, agents
	return nil
}

func subagents(agents []personas.Persona) (list []hosts.Subagent) {
	for _, agent := range agents {
		list = append(list, agent)
	}
	return list
}
