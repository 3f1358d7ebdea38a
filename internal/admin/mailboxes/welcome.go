package mailboxes

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/door/mailbox"
	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/text/templates"
)

// welcomeTimeout is how long Welcome waits for the mailbox's server.
const welcomeTimeout = 30 * time.Second

//go:embed welcome.tmpl
var welcomeSource string

var text = templates.From(welcomeSource, nil)

// Welcomed says what became of a welcome mail.
type Welcomed struct {
	To string `json:"to"`
	// Address is where anyone writes to the agent.
	Address string `json:"address"`
	// State is done once the mailbox's server has taken the mail, else pending or failed.
	State  store.Wake `json:"state"`
	Reason string     `json:"reason"`
}

// Welcome mails operator_email from an agent, with no turn, and waits for the
// first try at sending. The operator gets a secret address for the agent, so
// that their reply runs though their provider adds no proof. It is not an
// invitation, since Reply All shows it to others, who could then forge the operator.
func Welcome(ctx context.Context, a *admin.Admin, in admin.Named) (Welcomed, error) {
	cfg := a.Config.Get()
	agent, err := a.LoadAccount(ctx, in.Name)
	box := a.Office.MailboxFor(agent.Name, "")
	switch {
	case err != nil:
		return Welcomed{}, err
	case agent.Kind != store.Agent:
		return Welcomed{}, fmt.Errorf("%s is not an agent: `agenticmail account list` shows those that are", agent.Name)
	case cfg.OperatorEmail == "":
		return Welcomed{}, errors.New("there is no operator_email to write to: `agenticmail setup` sets it")
	case box.Address == "" || box.Account != "" && box.Account != agent.Name:
		return Welcomed{}, fmt.Errorf("no watched mailbox reaches %s: `agenticmail setup` connects one", agent.Name)
	}
	facts := struct {
		Agent, Node, Folder, Repo, Address, Pattern string
		Secret                                      bool
	}{
		Agent: agent.Name, Node: cfg.Node, Folder: cfg.Folder(a.Home, agent.Name, agent.Host, agent.Persona), Repo: agent.Persona.Repo,
		Address: box.PublicAddress(agent.Name), Secret: !mailbox.ProviderOf(box.Address).NoPlusAddresses,
	}
	if box.Account == "" {
		facts.Pattern = box.PublicAddress("NAME")
	}
	draft := email.Draft{To: post.Addresses(cfg.OperatorEmail), Subject: "Welcome from " + agent.Name, Text: text("welcome", facts)}
	if err := draft.Encode(); err != nil {
		return Welcomed{}, err
	}
	receipt, err := admin.Write(ctx, a, func(tx *store.Tx) (post.Receipt, error) {
		if facts.Secret {
			post.HandOutSecret(tx, agent.Name, cfg.OperatorEmail)
		}
		return a.Office.Send(tx, post.Sender{Account: agent.Name}, draft, post.Terms{})
	})
	if err != nil {
		return Welcomed{}, err
	}
	out := receipt.Outgoing[0]
	err = admin.Await(ctx, a, welcomeTimeout, store.Outbound, func(tx *store.Tx) bool {
		if now := tx.OutgoingOf(out.Mail); len(now) > 0 {
			out = now[0]
		}
		return out.Attempts > 0
	})
	return Welcomed{out.Recipient, facts.Address, out.State, out.Reason}, err
}
