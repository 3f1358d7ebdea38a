package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/email"
	"agenticmail/internal/flow/branch"
	"agenticmail/internal/flow/job"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/personas"
)

// JobSettings are how a job runs. What is empty comes from the role, or from
// the agent that was asked.
type JobSettings struct {
	Role   string `json:"role,omitempty"`
	Model  string `json:"model,omitempty"`
	Effort string `json:"effort,omitempty"`
	// Access defaults to that of Role, and without a Role to read-only.
	Access      hosts.Access      `json:"access,omitempty"`
	ServiceTier string            `json:"serviceTier,omitempty"`
	Timeout     personas.Duration `json:"timeout,omitempty"`
}

// Persona gives the settings in their one spelling, if they are valid.
func (s JobSettings) Persona() (personas.Persona, error) {
	p := personas.Persona{Role: s.Role, Model: s.Model, Effort: s.Effort, Access: s.Access, ServiceTier: s.ServiceTier, Timeout: s.Timeout}.Normalized()
	return p, p.Validate()
}

// NewJob is a piece of work to hand over.
type NewJob struct {
	// To is a host, or an agent whose persona and host the job borrows.
	To   string `json:"to"`
	Text string `json:"text"`
	// Folder is where the job runs: a full path on the daemon's machine.
	Folder string `json:"folder"`
	// Worktree makes the job work on a branch of the repository that Folder is in.
	Worktree bool `json:"worktree,omitempty"`
	// ModelTier is frontier, standard or fast, in place of the role's. A model that is named comes first.
	ModelTier   string       `json:"modelTier,omitempty"`
	Attachments []mails.File `json:"attachments,omitempty"`
	JobSettings
}

// Resumption picks up a job.
type Resumption struct {
	ID   string `json:"id"`
	Hint string `json:"hint,omitempty"`
	// Timeout, if set, replaces the job's for its further turns.
	Timeout personas.Duration `json:"timeout,omitempty"`
}

// Ask starts a job for the operator.
func Ask(ctx context.Context, a *admin.Admin, in NewJob) (Job, error) {
	return AskAs(ctx, a, admin.CallerOf(ctx).Sender(), in)
}

// AskAs starts a job for any sender.
func AskAs(ctx context.Context, a *admin.Admin, from post.Sender, in NewJob) (Job, error) {
	if strings.TrimSpace(in.Text) == "" {
		return Job{}, errors.New("the job is empty: say what is to be done")
	}
	account, err := draft(ctx, a, in)
	if err == nil && from.Bridge != "" {
		if err = job.Confine(&account.Persona); err == nil && a.NeedsNetwork(account.Host) {
			err = fmt.Errorf("a session cannot give a job the network, which one on %s must have: mail an agent on that host, or have the user run `agenticmail ask`", account.Host)
		}
	}
	if err != nil {
		return Job{}, err
	}
	brief := email.Draft{Subject: post.SubjectOf(in.Text), Text: in.Text, Attachments: admin.Each(in.Attachments, mails.File.Attachment)}
	return admin.WriteWith(ctx, a, &brief, func(tx *store.Tx) (Job, error) {
		err := job.Start(tx, a.Office, from, account, a.Config.Get().Node, brief)
		return describe(a.QueueView(tx), account), err
	})
}

// draft drafts a job's account: the settings asked for, over the role, over the agent.
func draft(ctx context.Context, a *admin.Admin, in NewJob) (store.Account, error) {
	asked, err := in.Persona()
	if err != nil {
		return store.Account{}, err
	}
	if in.Folder == "" {
		return store.Account{}, errors.New("the job has no folder: give the full path of the one to work in")
	}
	base, err := admin.Read(ctx, a, func(tx *store.Tx) (personas.Persona, error) { return borrow(a, tx, in.To) })
	if err != nil {
		return store.Account{}, err
	}
	roles, err := personas.Roles(a.Home.Roles())
	if err != nil {
		return store.Account{}, err
	}
	former := base.Role
	base.Role = cmp.Or(asked.Role, former)
	if base, err = accounts.WithRole(a, base, former); err != nil {
		return store.Account{}, err
	}
	asked.Name, asked.Tier = job.NewID(), in.ModelTier
	access := hosts.ReadOnly
	if in.Worktree {
		access = hosts.WorkspaceWrite
	}
	asked.Access = cmp.Or(asked.Access, roles[asked.Role].Access, access)

	account := store.Account{Name: asked.Name, Kind: store.Agent, Temporary: true, Persona: personas.Persona{Role: base.Role}}
	p := asked.Over(base)
	// No outside sender has any business with a job.
	p.Allow, p.AllowAutomated = nil, nil
	if p, err = place(ctx, a, p, in); err == nil {
		err = accounts.SetPersona(a, &account, p)
	}
	if err == nil {
		err = accounts.FindRepo(ctx, a, &account, personas.Persona{})
	}
	return account, err
}

// place gives a job its folder, or that folder's repository. An agent's set-up
// and verification are borrowed only for the repository that they were made for.
func place(ctx context.Context, a *admin.Admin, borrowed personas.Persona, in NewJob) (personas.Persona, error) {
	p := borrowed.WithoutRepo()
	if p.Workspace = in.Folder; !in.Worktree {
		return p, nil
	}
	repo, err := branch.Git(a.Config.Get(), a.Home).Find(ctx, in.Folder)
	if err != nil {
		return p, fmt.Errorf("--worktree needs a git repository: %w", err)
	}
	if repo.Dir == borrowed.Repo {
		p = borrowed
	}
	// The work starts from the branch that is checked out.
	p.Workspace, p.Repo, p.Base = "", repo.Dir, ""
	return p, nil
}

// borrow gives the persona that a job starts from, with a host that runs here,
// since the job's folder is here.
func borrow(a *admin.Admin, tx *store.Tx, to string) (personas.Persona, error) {
	p := personas.Persona{Host: to}.Normalized()
	agent, err := a.Office.Account(tx, to)
	// An agent may have the name of a host that has no bridge, and then comes first.
	isAgent := err == nil && agent.Kind == store.Agent && !agent.Temporary
	if _, isHost := a.Hosts[p.Host]; !isHost || isAgent {
		switch {
		case !isAgent:
			return p, admin.NotFound("%q is neither a host (%s) nor an agent: `agenticmail account list` shows the agents", to, strings.Join(a.HostNames(), ", "))
		case agent.Host == "" || agent.Stopped:
			return p, errors.New(a.QueueView(tx).Obstacle(agent, agent.Name))
		}
		p = agent.Persona
		p.Host = agent.Host
	}
	if !a.RunsHere(p.Host) {
		return p, fmt.Errorf("this daemon does not run %s, and a job runs where its folder is: install its CLI, or list it under dispatcher.hosts in config.toml, and reload", p.Host)
	}
	if a.NeedsNetwork(p.Host) {
		p.Network, p.Domains = true, nil
	}
	return p, nil
}

// Resume picks up a job for the operator.
func Resume(ctx context.Context, a *admin.Admin, in Resumption) (Job, error) {
	return ResumeAs(ctx, a, admin.CallerOf(ctx).Sender(), in)
}

// ResumeAs picks up a job for any sender.
func ResumeAs(ctx context.Context, a *admin.Admin, from post.Sender, in Resumption) (Job, error) {
	if _, err := (JobSettings{Timeout: in.Timeout}).Persona(); err != nil {
		return Job{}, err
	}
	hint := email.Draft{Text: strings.TrimSpace(in.Hint)}
	return admin.WriteWith(ctx, a, &hint, func(tx *store.Tx) (Job, error) {
		found, account, err := findJob(tx, in.ID)
		if err != nil {
			return Job{}, err
		}
		if in.Timeout != 0 {
			account.Persona.Timeout = in.Timeout
			tx.SaveAccount(&account)
		}
		err = job.Resume(tx, a.Office, from, found, hint)
		return describe(a.QueueView(tx), account), err
	})
}
