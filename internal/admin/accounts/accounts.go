// Package accounts lists, makes and changes accounts, and gives them their personas.
package accounts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"agenticmail/internal/admin"
	"agenticmail/internal/auth"
	"agenticmail/internal/flow/branch"
	"agenticmail/internal/post"
	"agenticmail/internal/sandbox"
	"agenticmail/internal/settle"
	"agenticmail/internal/store"
	"agenticmail/personas"
)

// Account is an account with its persona and what it is doing.
type Account struct {
	personas.Persona
	Address  string     `json:"address"`
	Kind     store.Kind `json:"kind"`
	Metadata Metadata   `json:"metadata"`
	Stopped  bool       `json:"stopped"`
	// State is idle, running, waiting, stopped or unclaimed; empty for a person.
	State string `json:"state,omitempty"`
	// Turn is the one that keeps the account busy, and Doing its latest step.
	Turn  int64  `json:"turn,omitempty"`
	Doing string `json:"doing,omitempty"`
	// Turns lists them all, for an agent with a repository.
	Turns []int64 `json:"turns,omitempty"`
	// Pending counts the mail that waits, and Reason says why it does.
	Pending int    `json:"pending"`
	Reason  string `json:"reason,omitempty"`
	Node    string `json:"node,omitempty"`
	// Folder is where an agent's turns run, or the repository of their worktrees.
	Folder    string `json:"folder,omitempty"`
	SessionID string `json:"sessionId,omitempty"`
	// Schedules and Triggers name those that mail it. A list of accounts leaves them out.
	Schedules []string `json:"schedules,omitempty"`
	Triggers  []string `json:"triggers,omitempty"`
	Version   string   `json:"-"`
}

// Version changes with an account's settings, and when another account takes its name.
func Version(a *admin.Admin, tx *store.Tx, name string) (string, error) {
	account, err := a.Office.Account(tx, name)
	return versionOf(account), err
}

func versionOf(a store.Account) string {
	return admin.Version(a.CreatedAt.UnixMilli(), a.Kind, a.Host, a.Persona)
}

// Metadata is where scripts look for an account's owner.
type Metadata struct {
	Host   string `json:"host,omitempty"`
	Bridge bool   `json:"bridge,omitempty"`
}

// View describes an account as it stands.
func View(q *admin.QueueView, a store.Account) Account {
	turns := q.TurnsOf(a.Name)
	var first store.Turn
	if len(turns) > 0 {
		first = turns[0]
	}
	view := Account{
		Persona: a.Persona, Address: q.Office.Address(a.Name), Kind: a.Kind, Stopped: a.Stopped, Node: q.Lane(a.Name).Node,
		Metadata: Metadata{Host: a.Host, Bridge: a.Kind == store.Bridge}, Turn: first.ID, Pending: q.Pending(a.Name),
	}
	view.Name, view.Host, view.Version = a.Name, a.Host, versionOf(a)
	if a.Kind == store.Agent {
		view.Folder = cmp.Or(a.Persona.Repo, q.Config.Get().Folder(q.Home, a.Name, a.Host, a.Persona))
	}
	if a.Persona.Repo != "" {
		view.Turns = admin.Each(turns, func(t store.Turn) int64 { return t.ID })
	}
	if view.Pending > 0 {
		for _, oldest := range q.Tx.Inbox(store.Search{Account: a.Name, Wake: store.Pending, OldestFirst: true, Limit: 1}) {
			view.Reason = q.Why(a, oldest.Delivery)
		}
	}
	switch {
	case a.Kind == store.Person:
	case a.Stopped:
		view.State = "stopped"
	case first.State == store.TurnRunning:
		view.State = "running"
		if step, ok := q.Tx.LastStep(view.Turn); ok {
			view.Doing = fmt.Sprintf("%.200s", step.Text)
		}
	case a.Host == "":
		view.State = "unclaimed"
	case view.Pending > 0:
		view.State = "waiting"
	default:
		view.State = "idle"
	}
	return view
}

// Views describes several accounts.
func Views(q *admin.QueueView, all []store.Account) []Account {
	q.ReadLanes()
	return admin.Each(all, func(a store.Account) Account { return View(q, a) })
}

// List lists the accounts, less the temporary ones.
func List(ctx context.Context, a *admin.Admin, _ admin.None) ([]Account, error) {
	return admin.Read(ctx, a, func(tx *store.Tx) ([]Account, error) { return Views(a.QueueView(tx), tx.Roster()), nil })
}

// Get shows one account.
func Get(ctx context.Context, a *admin.Admin, in admin.Named) (Account, error) {
	return admin.Read(ctx, a, func(tx *store.Tx) (Account, error) {
		account, err := a.Office.Account(tx, in.Name)
		if err != nil {
			return Account{}, err
		}
		view := View(a.QueueView(tx), account)
		if session, ok := tx.Session(account.Name, ""); ok && session.Lost == "" {
			view.SessionID = session.ID
		}
		view.Schedules = tx.SchedulesFor(account.Name)
		for _, t := range tx.Triggers() {
			if t.Account == account.Name {
				view.Triggers = append(view.Triggers, t.Name)
			}
		}
		return view, nil
	})
}

// NewAccount is an account to add. Without a host, an agent is unclaimed.
type NewAccount struct {
	personas.Persona
	Human bool `json:"human,omitempty"`
}

// Add makes an account.
func Add(ctx context.Context, a *admin.Admin, in NewAccount) (Account, error) {
	account, err := Draft(a, in)
	if err == nil {
		err = checkJail(ctx, a, account, store.Account{})
	}
	if err == nil {
		err = FindRepo(ctx, a, &account, personas.Persona{})
	}
	if err != nil {
		return Account{}, err
	}
	err = a.Store.Write(ctx, func(tx *store.Tx) error {
		if _, taken := tx.Account(account.Name); taken {
			return fmt.Errorf("there is already an account %q: `agenticmail account set` changes it", account.Name)
		}
		if err := checkPeople(a, tx, account.Name, account.Persona, personas.Persona{}); err != nil {
			return err
		}
		save(a, tx, &account)
		return nil
	})
	return viewSaved(ctx, a, account, err)
}

// Draft checks a new account and fills in its role, without storing it.
func Draft(a *admin.Admin, in NewAccount) (store.Account, error) {
	name, err := personas.ValidName(in.Name)
	if err != nil {
		return store.Account{}, err
	}
	account, p := store.Account{Name: name, Kind: store.Agent}, in.Normalized()
	namesHost := a.HasBridge(name)
	switch {
	case in.Human && p.Host != "":
		return account, errors.New("a person has no host: give --human or --host, not both")
	case name == post.DaemonName, name == "all":
		return account, fmt.Errorf("the name %q is reserved: choose another", name)
	case namesHost != (p.Role == personas.BridgeRole):
		return account, fmt.Errorf("a host's name, and no other, is for its bridge, which that host's `install` makes: choose another name or role than %q", name)
	case namesHost:
		account.Kind, p.Host = store.Bridge, name
	case in.Human:
		account.Kind = store.Person
	}
	return account, SetPersona(a, &account, p)
}

// EditedAccount is what an account becomes. Without Human, it keeps its kind.
type EditedAccount struct {
	personas.Persona
	Human *bool `json:"human,omitempty"`
}

// Set replaces an account's persona and owner.
func Set(ctx context.Context, a *admin.Admin, in EditedAccount) (Account, error) {
	edited, err := a.LoadAccount(ctx, in.Name)
	before := edited
	if err == nil && in.Human != nil {
		err = changeKind(&edited, *in.Human)
	}
	if err == nil {
		err = SetPersona(a, &edited, in.Normalized())
	}
	if err == nil {
		err = checkJail(ctx, a, edited, before)
	}
	if err == nil {
		err = FindRepo(ctx, a, &edited, before.Persona)
	}
	if err != nil {
		return Account{}, err
	}
	return change(ctx, a, in.Name, func(tx *store.Tx, account *store.Account) error {
		if edited.Kind == store.Person && account.Kind != store.Person {
			// A person's mail is trusted, and nobody would answer the mail that waits.
			if tx.InService(account.Name) {
				return fmt.Errorf("%[1]s has worked as an agent or has mail waiting, and so cannot become a person: choose another name, or `agenticmail account remove %[1]s` first", account.Name)
			}
			account.Stopped = false
		}
		former := account.Persona
		account.Kind, account.Persona, account.Host = edited.Kind, edited.Persona, edited.Host
		return checkPeople(a, tx, account.Name, account.Persona, former)
	})
}

// Stop ends an agent's turn, and makes its mail wait.
func Stop(ctx context.Context, a *admin.Admin, in admin.Named) (Account, error) {
	return change(ctx, a, in.Name, func(tx *store.Tx, account *store.Account) error {
		if account.Kind == store.Person {
			return fmt.Errorf("%s is a person, and has no turns to stop", account.Name)
		}
		account.Stopped = true
		return settle.Stop(tx, a.Office, account.Name, "the operator stopped "+account.Name)
	})
}

// Resume undoes Stop.
func Resume(ctx context.Context, a *admin.Admin, in admin.Named) (Account, error) {
	return change(ctx, a, in.Name, func(_ *store.Tx, account *store.Account) error {
		account.Stopped = false
		return nil
	})
}

// Reset forgets an account's host sessions, and so frees it from its node.
func Reset(ctx context.Context, a *admin.Admin, in admin.Named) (Account, error) {
	return change(ctx, a, in.Name, func(tx *store.Tx, account *store.Account) error {
		tx.LoseSessions(account.Name, "the operator reset the account")
		freeLane(tx, account)
		return nil
	})
}

// Remove deletes an account and its inbox. Whoever waits for it is
// told, and its workspace and its branches stay.
func Remove(ctx context.Context, a *admin.Admin, in admin.Named) (admin.None, error) {
	account, err := a.LoadAccount(ctx, in.Name)
	switch {
	case err != nil:
		return admin.None{}, err
	case account.Name == store.Operator:
		return admin.None{}, errors.New("the operator's account cannot be removed")
	}
	worktrees, err := store.Get(ctx, a.Store, func(tx *store.Tx) []store.Branch { return tx.Worktrees(account.Name, a.Config.Get().Node) })
	if err != nil {
		return admin.None{}, err
	}
	// A caller who gives up waiting does not leave it half removed.
	ctx = context.WithoutCancel(ctx)
	if err := settle.Remove(ctx, a.Store, a.Office, account.Name); err != nil {
		return admin.None{}, err
	}
	branch.RemoveWorktrees(ctx, a.Config.Get(), a.Home, account, worktrees)
	if err := sandbox.RemoveCache(a.Home, account.Name); err != nil {
		slog.Warn("cannot remove an account's cache yet", "account", account.Name, "error", err)
	}
	return admin.None{}, nil
}

// Credentials are what a mail client needs.
type Credentials struct {
	Username string `json:"username"`
	Password string `json:"password"`
	SMTP     string `json:"smtp,omitempty"`
	IMAP     string `json:"imap,omitempty"`
	STARTTLS bool   `json:"starttls"`
}

// NewPassword replaces an account's password. Only its hash is kept.
func NewPassword(ctx context.Context, a *admin.Admin, in admin.Named) (Credentials, error) {
	password, hash := auth.NewSecret()
	account, err := change(ctx, a, in.Name, func(_ *store.Tx, account *store.Account) error {
		account.Password = hash
		return nil
	})
	if err != nil {
		return Credentials{}, err
	}
	return Credentials{account.Address, password, a.Listening.SMTP, a.Listening.IMAP, a.Config.Get().TLS.Cert != ""}, nil
}

func change(ctx context.Context, a *admin.Admin, name string, edit func(*store.Tx, *store.Account) error) (Account, error) {
	account, err := admin.Write(ctx, a, func(tx *store.Tx) (store.Account, error) {
		account, err := a.Office.Account(tx, name)
		if err == nil {
			err = edit(tx, &account)
		}
		if err == nil {
			save(a, tx, &account)
		}
		return account, err
	})
	return viewSaved(ctx, a, account, err)
}

// viewSaved describes an account after its write, since that counts the whole queue.
func viewSaved(ctx context.Context, a *admin.Admin, account store.Account, err error) (Account, error) {
	if err != nil {
		return Account{}, err
	}
	return admin.Read(ctx, a, func(tx *store.Tx) (Account, error) { return View(a.QueueView(tx), account), nil })
}
