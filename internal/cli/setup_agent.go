package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/admin/status"
	"agenticmail/internal/config"
	"agenticmail/internal/door/api"
	"agenticmail/internal/store"
	"agenticmail/internal/text/spelling"
	"agenticmail/personas"
)

// setupAgent is what setup knows of the first agent.
type setupAgent struct {
	flags personaFlags
	// offline checks hosts and accounts as the daemon will, which need not run yet.
	offline *admin.Admin
	roster  []store.Account

	name, host string
	// chosen holds the answers about its folder.
	chosen personas.Persona
}

func (g *setupAgent) existing(name string) (store.Account, bool) {
	if i := slices.IndexFunc(g.roster, func(a store.Account) bool { return a.Name == name }); i >= 0 {
		return g.roster[i], true
	}
	return store.Account{}, false
}

func (s *setup) askAgent(ctx context.Context) (err error) {
	g := &s.agent
	g.offline = &admin.Admin{Config: config.NewLive(s.cfg), Home: s.home, Hosts: s.hosts.Make(s.cfg)}
	s.cfg.Offer(g.offline.Hosts)
	if g.roster, err = s.savedRoster(ctx); err != nil {
		return err
	}
	s.say("%s", s.style.Bold("Hosts"))
	s.hostTable(status.Status{Hosts: g.offline.Readiness(ctx)})

	s.heading("Your agent")
	if s.terminal != nil {
		s.say("Enter alone keeps what is in brackets.")
	}
	if err := s.prompt("agent", "Its name", cmp.Or(s.last.Agent, status.Starter), g.acceptName); err != nil {
		return err
	}
	account, _ := g.existing(g.name)
	p, err := g.flags.apply(account.Persona)
	if err != nil {
		return err
	}
	err = s.prompt("host", "Its host", cmp.Or(p.Host, account.Host, g.offline.BestHost(ctx)), func(answer string) error {
		g.host = strings.ToLower(answer)
		return s.checkHost(ctx, g.host == account.Host)
	})
	if err != nil {
		return err
	}
	p.Name, p.Host = g.name, g.host
	if err := s.askFolder(ctx, &p); err != nil {
		return err
	}
	if _, err := accounts.Draft(g.offline, accounts.NewAccount{Persona: p}); err != nil {
		return err
	}
	if g.chosen = p; p.Repo != "" {
		s.say("%s runs on %s, on branches of %s.", g.name, g.host, line(p.Repo))
	} else {
		s.say("%s runs on %s, in %s.", g.name, g.host, line(s.cfg.Folder(s.home, g.name, g.host, p)))
	}
	return nil
}

func (g *setupAgent) acceptName(answer string) error {
	draft, err := accounts.Draft(g.offline, accounts.NewAccount{Persona: personas.Persona{Name: answer}})
	if err != nil {
		return usageError("%w", err)
	}
	if account, taken := g.existing(draft.Name); taken && account.Kind != store.Agent || draft.Name == store.Operator {
		return usageError("%s is a person's account: choose another name", draft.Name)
	}
	g.name = draft.Name
	return nil
}

// checkHost asks the CLI anew, since it may just have been installed in another
// window. An agent that has the host already keeps it, with a warning.
func (s *setup) checkHost(ctx context.Context, kept bool) (err error) {
	name, known := s.agent.host, s.cfg.Dispatcher.Hosts
	if name == "" {
		return fmt.Errorf("no host is installed: install one of %s, sign in to it, and give its name", strings.Join(known, ", "))
	}
	if !slices.Contains(known, name) {
		if kept { // another node runs it
			return nil
		}
		return usageError("%q is not a host that this machine runs; %s", name, spelling.Hint(name, known))
	}
	host := s.agent.offline.Hosts[name]
	switch ready := host.Probe(ctx); {
	case !ready.Found:
		err = fmt.Errorf("%s is not installed. %s", name, ready.Fix)
	case !ready.SignedIn:
		err = fmt.Errorf("%s is not signed in. %s", name, ready.Fix)
	default:
		if err := host.Sandbox(ctx); err != nil {
			s.warn(fmt.Errorf("the agent can answer, but cannot run commands yet: %w", err))
		}
	}
	if err != nil && kept {
		s.warn(err)
		return nil
	}
	return err
}

// saveAgent adds the agent, or changes what was said of it. A new store has made its own starter meanwhile.
func (s *setup) saveAgent(ctx context.Context) error {
	g := &s.agent
	all, err := api.Accounts.Call(ctx, s.client, admin.None{})
	if err != nil {
		return err
	}
	var before personas.Persona
	if i := slices.IndexFunc(all, func(a accounts.Account) bool { return a.Name == g.name }); i >= 0 {
		before = all[i].Persona
	}
	p, err := g.flags.apply(before)
	p.Name, p.Host, p.Workspace = g.name, g.host, g.chosen.Workspace
	p.Repo, p.Setup, p.Verify = g.chosen.Repo, g.chosen.Setup, g.chosen.Verify
	switch {
	case err != nil:
	case before.Name == "":
		if _, err = api.AddAccount.Call(ctx, s.client, accounts.NewAccount{Persona: p}); err == nil {
			s.say("Added the agent %s.", g.name)
		}
	case !bytes.Equal(p.Markdown(), before.Markdown()):
		err = s.saveAccount(ctx, g.name, accounts.EditedAccount{Persona: p})
	}
	return err
}
