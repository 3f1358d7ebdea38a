package tools

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/personas"
)

// accountArgument is how a session acts as one of its host's agents.
const accountArgument = "_account"

// caller is who calls a tool: a turn, or else an interactive session.
type caller struct {
	post.Sender
	Host string
	// Dir is an interactive session's working folder.
	Dir string

	// work is the request that a turn is working on.
	work store.Request
}

// identify completes a caller, who has asked to act as the account named.
func (s *Server) identify(ctx context.Context, c caller, named string) (caller, error) {
	if c.Turn == 0 {
		if err := s.ensureBridge(ctx, c.Host); err != nil {
			return c, err
		}
	}
	err := s.store.Read(ctx, func(tx *store.Tx) error {
		as, err := s.office.Account(tx, cmp.Or(named, c.Account))
		if c.Turn != 0 {
			turn, _ := tx.Turn(c.Turn)
			c.Host = turn.Host
			c.work, _ = tx.Request(turn.Request)
			if turn.State != store.TurnRunning {
				return post.ErrTurnOver
			}
			if as.Name != c.Account {
				return fmt.Errorf("this turn is %s's and cannot act as %q: leave %s out", c.Account, named, accountArgument)
			}
			return nil
		}
		if err == nil && as.Host != c.Host {
			err = fmt.Errorf("a %s session can act only as an agent that %[1]s owns, and %s is not one: list_agents shows each one's host", c.Host, as.Name)
		}
		c.Account = as.Name
		return err
	})
	return c, err
}

// ensureBridge serves a session whose MCP server was set up by hand, without `install`.
func (s *Server) ensureBridge(ctx context.Context, host string) error {
	if _, known := s.admin.Hosts[host]; !known {
		return fmt.Errorf("the daemon knows no host %q, only %s", host, strings.Join(s.admin.HostNames(), ", "))
	}
	exists := func(tx *store.Tx) bool {
		_, ok := tx.Account(host)
		return ok
	}
	if ok, err := store.Get(ctx, s.store, exists); ok || err != nil {
		return err
	}
	bridge, err := accounts.Draft(s.admin, accounts.NewAccount{Persona: personas.Persona{Name: host, Role: personas.BridgeRole}})
	if err != nil {
		return err
	}
	return s.store.Apply(ctx, func(tx *store.Tx) {
		if !exists(tx) {
			tx.SaveAccount(&bridge)
		}
	})
}

// inbox is the search that every look at mail starts from. It leaves out held
// mail and, in work that no admin began, everyone else's threads.
func (c caller) inbox() store.Search {
	return store.Search{Account: c.Account, Visible: true, Viewer: c.work.Viewer()}
}

// answersGoTo names the account that gets the answers to what the caller sends.
func (c caller) answersGoTo() string { return cmp.Or(c.Bridge, c.Account) }

// item finds a mail that the caller may see.
func (c caller) item(tx *store.Tx, uid int64) (store.Item, error) {
	search := c.inbox()
	search.UID = uid
	item, ok := tx.Item(search)
	if !ok {
		return item, fmt.Errorf("%s has no mail with uid %d: list_inbox shows the uids", c.Account, uid)
	}
	return item, nil
}

// deliveryTo finds how a mail stands with an account.
func deliveryTo(tx *store.Tx, mail int64, account string) (store.Delivery, bool) {
	for _, d := range tx.DeliveriesOf(mail) {
		if d.Account == account {
			return d, true
		}
	}
	return store.Delivery{}, false
}
