// Package checkup holds the checks of `agenticmail doctor`.
package checkup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/config"
	"agenticmail/internal/door/mailbox"
	"agenticmail/internal/sandbox"
	"agenticmail/internal/sandbox/hostcheck"
	"agenticmail/internal/store"
)

// Check is one finding of the doctor. One that is OK may still have advice in Fix.
type Check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	Fix    string `json:"fix"`
}

// Finding makes a check that fails if there is a fault.
func Finding(name, fine, fault, fix string) Check {
	if fault == "" {
		return Check{Name: name, OK: true, Detail: fine}
	}
	return Check{name, false, fault, fix}
}

// Query asks for a checkup.
type Query struct {
	// Fix removes the empty workspaces of accounts that are gone.
	Fix bool `json:"fix"`
}

// Run examines what only the daemon can see: its hosts under its own
// environment, its ports, the store, the mailboxes and the accounts. It spends no tokens.
func Run(ctx context.Context, a *admin.Admin, in Query) ([]Check, error) {
	var all []store.Account
	views, err := admin.Read(ctx, a, func(tx *store.Tx) ([]accounts.Account, error) {
		// The folder of a job or a team that has ended need not exist any more.
		all = slices.DeleteFunc(tx.Accounts(), func(a store.Account) bool { return a.Temporary && !tx.HasOpenRequests(a.Name) })
		return accounts.Views(a.QueueView(tx), all), nil
	})
	checks := Hosts(ctx, a.Sandbox(), a.Hosts, a.Config.Get().Dispatcher.Hosts, func(host string) bool {
		return !a.Store.Shared() && slices.ContainsFunc(all, func(a store.Account) bool { return a.Host == host })
	})
	applyChecks(ctx, a)
	checks = append(checks, checkPort("smtp", a.Listening.SMTP), checkPort("imap", a.Listening.IMAP), checkPort("http", a.Listening.HTTP), checkStore(ctx, a))
	if err != nil {
		return checks, nil //nolint:nilerr // the store's check has said so
	}
	return slices.Concat(checks, Mailboxes(ctx, a.Config.Get()), checkQueue(ctx, a, views), checkWorkspaces(a, views, in.Fix), checkSandboxes(ctx, a, all, views), checkLive(ctx, a), checkCost(ctx, a)), nil
}

// Hosts examines the named hosts. A host that is not needed may be
// missing or signed out, as long as another works.
func Hosts(ctx context.Context, machine sandbox.Machine, known map[string]hosts.Host, names []string, needed func(host string) bool) []Check {
	found := make([][]Check, len(names))
	var probing sync.WaitGroup
	for i, name := range names {
		probing.Go(func() { found[i] = checkHost(ctx, known[name], machine.Checker(name)) })
	}
	probing.Wait()
	oneWorks := slices.ContainsFunc(found, func(checks []Check) bool { return !slices.ContainsFunc(checks, Check.Failed) })
	for i, name := range names {
		for j, check := range found[i] {
			if check.Failed() && oneWorks && !needed(name) {
				found[i][j].OK, found[i][j].Detail = true, check.Detail+" (no account needs it)"
			}
		}
	}
	return slices.Concat(found...)
}

// Failed is the opposite of OK.
func (c Check) Failed() bool { return !c.OK }

func checkHost(ctx context.Context, host hosts.Host, checker hostcheck.Checker) []Check {
	name, ready := host.Name(), host.Probe(ctx)
	if !ready.Found {
		return []Check{{name + " CLI", false, cmp.Or(ready.Missing, name) + " not found, or it cannot be run", ready.Fix}}
	}
	var old, signedOut, noSandbox, fix string
	if ready.Outdated {
		old = "version " + ready.Version + " is older than this program was tested with"
	}
	if !ready.SignedIn {
		signedOut = "not signed in"
	}
	if err := host.Sandbox(ctx); err != nil {
		noSandbox, fix = "commands cannot run below full access", err.Error()
	}
	return append([]Check{
		Finding(name+" CLI", "version "+ready.Version, old, ready.Fix),
		Finding(name+" sign-in", "signed in", signedOut, ready.Fix),
		Finding(name+" sandbox", "starts", noSandbox, fix),
	}, checkVersion(ctx, checker)...)
}

// Mailboxes signs in to both servers of each watched mailbox.
func Mailboxes(ctx context.Context, cfg *config.Config) []Check {
	return admin.Each(mailbox.Test(ctx, cfg.Mailboxes), func(c mailbox.Check) Check {
		return Finding("mailbox "+c.Mailbox+" "+c.Protocol, "signs in at "+c.Server, c.Fault, "Fix that, and try it with `agenticmail mailbox test`.")
	})
}

func checkPort(door, address string) Check {
	if address == "" {
		return Finding(door+" port", "turned off", "", "")
	}
	conn, err := net.Dial("tcp", address)
	if err == nil {
		conn.Close()
	}
	return Finding(door+" port", "listening on "+address, Fault(err), "Let this machine's firewall admit it, or change "+door+" under [listen].")
}

// Fault is an error's text, or empty for none.
func Fault(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func checkStore(ctx context.Context, a *admin.Admin) Check {
	err := a.Store.Apply(ctx, func(tx *store.Tx) { tx.SetSetting("last_checkup", tx.Now().String()) })
	return Finding("store", "takes writes (`agenticmail verify` checks its content)", Fault(err),
		"Free some disk space, or bring the database back. The daemon then recovers by itself.")
}

// checkQueue finds the mail that will not run until the operator acts.
func checkQueue(ctx context.Context, a *admin.Admin, views []accounts.Account) []Check {
	var checks []Check
	var paused string
	_ = a.Store.Read(ctx, func(tx *store.Tx) error { // checkStore reports a store that is away
		q := a.QueueView(tx)
		if q.Paused {
			paused = "turns are paused"
		}
		q.Paused = false // one finding, and not one for each account
		for _, view := range views {
			account, ok := tx.Account(view.Name)
			if !ok || view.Kind != store.Agent || view.Pending == 0 || view.Turn != 0 {
				continue
			}
			if why := q.Obstacle(account, account.Name); why != "" {
				checks = append(checks, Check{"account " + view.Name, false, fmt.Sprintf("%s, with %d pending", view.State, view.Pending), why})
			}
		}
		if held := tx.HeldCount(); held > 0 {
			checks = append(checks, Check{"held mail", true, fmt.Sprint(held, " held"), "`agenticmail held` lists it."})
		}
		return nil
	})
	return append([]Check{Finding("dispatcher", "starts turns", paused, "Run `agenticmail unpause`.")}, checks...)
}

// checkWorkspaces finds workspaces that have gone, and those whose account has.
func checkWorkspaces(a *admin.Admin, views []accounts.Account, fix bool) []Check {
	var checks []Check
	used := map[string]bool{}
	for _, account := range views {
		used[account.Folder] = true
		here := a.RunsHere(account.Host) && cmp.Or(account.Node, a.Config.Get().Node) == a.Config.Get().Node
		// A turn makes a default workspace as it needs it.
		if !here || account.Folder == "" || account.Folder == a.Home.Workspace(account.Name) {
			continue
		}
		if _, err := os.Stat(account.Folder); !errors.Is(err, os.ErrNotExist) {
			continue
		}
		what, advice := "workspace", "Make it, or run `agenticmail account set %s --workspace DIR`."
		if account.Repo != "" {
			what, advice = "repository", "Put it back, or run `agenticmail account set %s --repo DIR`."
		}
		checks = append(checks, Check{what + " of " + account.Name, false, account.Folder + " does not exist", fmt.Sprintf(advice, account.Name)})
	}
	root := a.Home.Workspace("")
	entries, _ := os.ReadDir(root) // there may be none yet
	var stale []string
	for _, entry := range entries {
		// Remove takes only an empty folder.
		if folder := filepath.Join(root, entry.Name()); entry.IsDir() && !used[folder] && (!fix || os.Remove(folder) != nil) {
			stale = append(stale, entry.Name())
		}
	}
	var fault string
	if len(stale) > 0 {
		fault = fmt.Sprintf("no account uses these folders in %s: %.500s", root, strings.Join(stale, ", "))
	}
	return append(checks, Finding("stale workspaces", "none", fault, "Move or delete them. `agenticmail doctor --fix` removes those that are empty."))
}
