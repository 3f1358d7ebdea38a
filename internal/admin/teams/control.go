package teams

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/flow/team"
	"agenticmail/internal/store"
	"agenticmail/personas"
)

// What a team has unless it is told otherwise.
const (
	DefaultRounds        = 3
	DefaultVerifyTimeout = 30 * time.Minute
)

const maxTeamMembers = 32

// MemberSpec matches N:ROLE and N:ROLE@HOST.
var MemberSpec = regexp.MustCompile(`^(\d+):([^\s@]+)(?:@([^\s@]+))?$`)

// NewTeam is a team to start.
type NewTeam struct {
	Name string `json:"name"`
	// Members are written as MemberSpec says.
	Members []string `json:"members"`
	// Repo is the full path of a folder in a repository on the daemon's machine.
	Repo string `json:"repo"`
	// Base is the branch to start from, in place of the commit that is checked out.
	Base string `json:"base,omitempty"`
	Goal string `json:"goal"`
	// Tasks take the place of a lead's plan.
	Tasks []string `json:"tasks,omitempty"`
	// Plan makes the tasks wait until the operator has approved the lead's plan.
	Plan bool `json:"plan,omitempty"`
	// Domains are those that the members' sandboxes may reach, beyond their roles' own.
	Domains []string `json:"domains,omitempty"`
	// Setup and Verify are shell commands. Verify runs in a sandbox only with SandboxVerify.
	Setup         string            `json:"setup,omitempty"`
	Verify        string            `json:"verify,omitempty"`
	SandboxVerify bool              `json:"sandboxVerify,omitempty"`
	VerifyTimeout personas.Duration `json:"verifyTimeout,omitempty"`
	// Rounds is how often review or verification may send the work back.
	Rounds *int `json:"rounds,omitempty"`
}

// Start sets a new team to work.
func Start(ctx context.Context, a *admin.Admin, in NewTeam) (view Team, err error) {
	t := store.Team{
		Name: strings.ToLower(in.Name), Goal: strings.TrimSpace(in.Goal), Repo: in.Repo, Verify: strings.TrimSpace(in.Verify),
		Setup: strings.TrimSpace(in.Setup), SandboxVerify: in.SandboxVerify,
		VerifyTimeout: cmp.Or(time.Duration(in.VerifyTimeout), DefaultVerifyTimeout), Rounds: *cmp.Or(in.Rounds, new(DefaultRounds)),
	}
	if in.Plan {
		t.Plan = &store.TeamPlan{}
	}
	if err := team.CheckName(t.Name); err != nil {
		return view, err
	}
	for _, spec := range in.Members {
		if t.Members, err = addMembers(ctx, a, t, spec); err != nil {
			return view, err
		}
	}
	hasLead := slices.ContainsFunc(t.Members, func(m store.TeamMember) bool { return m.Duty == store.DutyPlan })
	if len(in.Tasks) == 0 && !hasLead && len(t.Members) > 0 {
		if t.Members, err = addMembers(ctx, a, t, "1:"+personas.LeadRole+"@"+t.Members[0].Host); err != nil {
			return view, err
		}
	}
	for i := range t.Members {
		p := &t.Members[i].Persona
		if !a.NeedsNetwork(t.Members[i].Host) {
			p.Domains = slices.Concat(p.Domains, in.Domains)
		}
		if err := p.Validate(); err != nil {
			return view, err
		}
	}
	if err := team.Start(ctx, a.Store, a.Config.Get(), a.Home, t, in.Base, in.Tasks); err != nil {
		return view, err
	}
	return Get(ctx, a, admin.Named{Name: t.Name})
}

// addMembers gives a team's members together with those of one spec.
func addMembers(ctx context.Context, a *admin.Admin, t store.Team, spec string) ([]store.TeamMember, error) {
	parts := MemberSpec.FindStringSubmatch(strings.ToLower(spec))
	if parts == nil {
		return nil, fmt.Errorf("%q does not name members: write N:ROLE or N:ROLE@HOST, such as 2:executor", spec)
	}
	role, host := parts[2], parts[3]
	count, err := strconv.Atoi(parts[1])
	if err != nil || count < 1 || count > maxTeamMembers-len(t.Members) {
		return nil, fmt.Errorf("%s: the number must be 1 or more, and a team has %d members at most, its lead included", spec, maxTeamMembers)
	}
	if host == "" {
		if host = a.BestHost(ctx); host == "" {
			return nil, fmt.Errorf("%s: no host's CLI is installed here, of those that are chosen unasked: name one as in 2:executor@HOST, or see `agenticmail doctor`", spec)
		}
	}
	for number := 1; count > 0; number++ {
		name := fmt.Sprintf("%s.%s-%d", t.Name, role, number)
		if slices.ContainsFunc(t.Members, func(m store.TeamMember) bool { return m.Name == name }) {
			continue
		}
		// A session for each thread keeps one task's history out of the next one's context.
		account, err := accounts.Draft(a, accounts.NewAccount{Persona: personas.Persona{
			Name: name, Role: role, Host: host, Session: personas.SessionPerThread, Network: a.NeedsNetwork(host),
		}})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", spec, err)
		}
		t.Members = append(t.Members, store.TeamMember{Name: name, Duty: team.DutyOf(account.Persona), Host: host, Persona: account.Persona})
		count--
	}
	if !a.RunsHere(host) {
		return nil, fmt.Errorf("%s: a team works where its repository is, and this node does not run %s: list it under dispatcher.hosts in config.toml", spec, host)
	}
	return t.Members, nil
}

// ResumeRequest picks a team that has ended. One that is done needs a Task.
type ResumeRequest struct {
	Name string `json:"name"`
	// Task is more work for it.
	Task string `json:"task,omitempty"`
}

// Resume sets a team to work again.
func Resume(ctx context.Context, a *admin.Admin, in ResumeRequest) (Team, error) {
	return change(ctx, a, in.Name, func(tx *store.Tx, t store.Team) error { return team.Resume(tx, t, in.Task) })
}

// ShutdownRequest picks a team to stop. Force ends its running tasks.
type ShutdownRequest struct {
	Name  string `json:"name"`
	Force bool   `json:"force"`
}

// Shutdown begins to end a team. Its branches stay.
func Shutdown(ctx context.Context, a *admin.Admin, in ShutdownRequest) (Team, error) {
	return change(ctx, a, in.Name, func(tx *store.Tx, t store.Team) error { return team.Shutdown(tx, a.Office, t, in.Force) })
}

func change(ctx context.Context, a *admin.Admin, name string, edit func(*store.Tx, store.Team) error) (Team, error) {
	return admin.Write(ctx, a, func(tx *store.Tx) (Team, error) {
		t, err := findTeam(tx, name)
		if err == nil {
			err = edit(tx, t)
		}
		if err != nil {
			return Team{}, err
		}
		return get(a, tx, t.Name)
	})
}

// Follow streams a team each time that it has changed, until it has ended.
func Follow(ctx context.Context, a *admin.Admin, in admin.Named, emit func(Team) error) error {
	var last Team
	emitChanged := func(now Team) error {
		if reflect.DeepEqual(now, last) {
			return nil
		}
		last = now
		return emit(now)
	}
	topics := []store.Topic{store.Teams, store.Turns, store.Work, store.Requests}
	return admin.Stream(ctx, a, topics, emitChanged, func(tx *store.Tx) ([]Team, bool, error) {
		now, err := get(a, tx, in.Name)
		return []Team{now}, !now.EndedAt.IsZero(), err
	})
}
