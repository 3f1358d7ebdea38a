package admin

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"agenticmail/hosts"
	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/personas"
)

// goOn is the mail that continues a job for which there is no hint.
const goOn = "Continue the job from where you stopped, and finish it."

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
func (a *Admin) Ask(ctx context.Context, in NewJob) (Job, error) {
	return a.AskAs(ctx, post.Sender{Account: store.Operator}, in)
}

// AskAs starts a job: it makes an account that holds the folder and the
// settings, and mails it the text.
func (a *Admin) AskAs(ctx context.Context, from post.Sender, in NewJob) (Job, error) {
	if strings.TrimSpace(in.Text) == "" {
		return Job{}, errors.New("the job is empty: say what is to be done")
	}
	account, err := a.jobAccount(ctx, in)
	if err == nil && from.Bridge != "" {
		err = confine(&account.Persona)
	}
	if err != nil {
		return Job{}, err
	}
	return write(ctx, a, func(tx *store.Tx) (Job, error) {
		if _, taken := tx.Account(account.Name); taken {
			return Job{}, fmt.Errorf("the job's random id, %s, is taken: ask again", account.Name)
		}
		tx.SaveAccount(&account)
		tx.AddJob(&store.Job{Account: account.Name, Asker: cmp.Or(from.Bridge, from.Account)})
		draft := email.Draft{To: post.Addresses(account.Name), Subject: post.SubjectOf(in.Text), Text: in.Text}
		_, err := a.Office.Send(tx, from, draft, post.Terms{})
		return a.survey(tx).job(account), err
	})
}

// confine keeps a job that a model asks for inside a sandbox. The user's own
// roles and agents may reach further, but only the user can choose that.
func confine(p *personas.Persona) error {
	if p.Access == hosts.Full {
		return errors.New("a session cannot give a job full access: set access to workspace-write, or have the user run `agenticmail ask --access full`")
	}
	p.Network, p.MCP = false, nil
	return nil
}

// jobAccount drafts a job's account: the settings asked for, over the role, over the agent.
func (a *Admin) jobAccount(ctx context.Context, in NewJob) (store.Account, error) {
	asked, err := in.Persona()
	if err != nil {
		return store.Account{}, err
	}
	if in.Folder == "" {
		return store.Account{}, errors.New("the job has no folder: give the full path of the one to work in")
	}
	base, err := read(ctx, a, func(tx *store.Tx) (personas.Persona, error) { return a.borrow(tx, in.To) })
	if err != nil {
		return store.Account{}, err
	}
	roles, err := personas.Roles(a.Home.Roles())
	if err != nil {
		return store.Account{}, err
	}
	former := base.Role
	base.Role = cmp.Or(asked.Role, former)
	if base, err = a.withRole(base, former); err != nil {
		return store.Account{}, err
	}
	asked.Name, asked.Workspace = "job-"+strings.ToLower(rand.Text()[:8]), in.Folder
	asked.Access = cmp.Or(asked.Access, roles[asked.Role].Access, hosts.ReadOnly)

	account := store.Account{Name: asked.Name, Kind: store.Agent, Temporary: true, Persona: personas.Persona{Role: base.Role}}
	p := asked.Over(base)
	// No outside sender has any business with a job.
	p.Allow, p.AllowAutomated = nil, nil
	err = a.assume(&account, p)
	return account, err
}

// borrow gives the persona that a job starts from, with a host that runs here,
// since the job's folder is here.
func (a *Admin) borrow(tx *store.Tx, to string) (personas.Persona, error) {
	p := personas.Persona{Host: to}.Normalized()
	if _, isHost := a.Hosts[p.Host]; !isHost {
		agent, err := a.Office.Account(tx, to)
		switch {
		case err != nil || agent.Kind != store.Agent || agent.Temporary:
			return p, NotFound("%q is neither a host (%s) nor an agent: `agenticmail account list` shows the agents", to, strings.Join(a.HostNames(), ", "))
		case agent.Host == "" || agent.Stopped:
			return p, errors.New(a.survey(tx).obstacle(agent))
		}
		p = agent.Persona
		p.Host = agent.Host
	}
	if !a.runsHere(p.Host) {
		return p, fmt.Errorf("this daemon does not run %s, and a job runs where its folder is: list it under dispatcher.hosts in config.toml", p.Host)
	}
	return p, nil
}

// ResumeJob picks up a job for the operator.
func (a *Admin) ResumeJob(ctx context.Context, in Resumption) (Job, error) {
	return a.ResumeJobAs(ctx, post.Sender{Account: store.Operator}, in)
}

// ResumeJobAs replies in a job's thread, if there is a hint or the job ended
// unfinished. A job that is under way or finished needs no further mail.
func (a *Admin) ResumeJobAs(ctx context.Context, from post.Sender, in Resumption) (Job, error) {
	if _, err := (JobSettings{Timeout: in.Timeout}).Persona(); err != nil {
		return Job{}, err
	}
	return write(ctx, a, func(tx *store.Tx) (Job, error) {
		job, account, err := findJob(tx, in.ID)
		if err != nil {
			return Job{}, err
		}
		// Another's job may have been given what a session cannot give.
		if from.Bridge != "" && job.Asker != from.Bridge {
			return Job{}, fmt.Errorf("no %s session started %s: the user can resume it with `agenticmail ask --resume %[2]s`", from.Bridge, job.Account)
		}
		if in.Timeout != 0 {
			account.Persona.Timeout = in.Timeout
			tx.SaveAccount(&account)
		}
		last, hint := tx.JobRequest(account.Name), strings.TrimSpace(in.Hint)
		if hint != "" || last.Outcome != store.StillOpen && !last.Outcome.Succeeded() {
			cited, _ := tx.Mail(cmp.Or(last.Answer, last.Mail))
			draft := a.Office.ReplyTo(tx, from.Account, cited, false)
			draft.To, draft.Text = post.Addresses(account.Name), cmp.Or(hint, goOn)
			_, err = a.Office.Send(tx, from, draft, post.Terms{})
		}
		return a.survey(tx).job(account), err
	})
}
