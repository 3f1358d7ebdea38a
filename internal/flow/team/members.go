package team

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"agenticmail/hosts"
	"agenticmail/internal/home"
	"agenticmail/internal/store"
	"agenticmail/personas"
)

// executorRole takes the tasks that no lead or reviewer wrote, if the team has it.
const executorRole = "executor"

// DutyOf says what a role does in a team.
func DutyOf(p personas.Persona) store.Duty {
	switch {
	case p.Role == personas.LeadRole:
		return store.DutyPlan
	case strings.HasSuffix(p.Role, "reviewer"), p.Role == "verifier", p.Access == hosts.ReadOnly:
		return store.DutyReview
	default:
		return store.DutyWork
	}
}

func withDuty(t store.Team, duty store.Duty) []store.TeamMember {
	return slices.DeleteFunc(slices.Clone(t.Members), func(m store.TeamMember) bool { return m.Duty != duty })
}

// withAccounts lists the members that have an account. While a plan needs a yes, the lead can mail no worker.
func withAccounts(t store.Team) []store.TeamMember {
	if t.Planning() {
		return withDuty(t, store.DutyPlan)
	}
	return t.Members
}

// workerRoles lists the roles that a task may ask for.
func workerRoles(t store.Team) (roles []string) {
	for _, m := range withDuty(t, store.DutyWork) {
		if !slices.Contains(roles, m.Persona.Role) {
			roles = append(roles, m.Persona.Role)
		}
	}
	return roles
}

// ownTask is a change that the operator or the daemon asks for.
func ownTask(t store.Team, text string) *store.TeamTask {
	task := &store.TeamTask{Team: t.Name, Duty: store.DutyWork, Text: text, Round: t.Round, State: store.TaskQueued}
	if slices.Contains(workerRoles(t), executorRole) {
		task.Role = executorRole
	}
	return task
}

// ownAccount names the account that asks for a team's tasks. It is a person's kind of
// account, so the answers wake nobody and stay out of the operator's inbox.
func ownAccount(t store.Team) string { return t.Name + ".team" }

// accountNames lists the team's own account and the members.
func accountNames(t store.Team) []string {
	names := []string{ownAccount(t)}
	for _, m := range t.Members {
		names = append(names, m.Name)
	}
	return names
}

// makeAccounts makes the accounts that a team needs now, unless they exist.
func makeAccounts(tx *store.Tx, dir home.Dir, t store.Team) error {
	for _, name := range accountNames(t) {
		if existing, ok := tx.Account(name); ok && !existing.Temporary {
			return fmt.Errorf("the team needs the account name %s, which is taken: remove that account, or choose another name for the team", name)
		}
	}
	accounts := []store.Account{{Name: ownAccount(t), Kind: store.Person}}
	for _, m := range withAccounts(t) {
		m.Persona.Workspace = filepath.Join(dir.Team(t.Name), m.Name)
		accounts = append(accounts, store.Account{Name: m.Name, Kind: store.Agent, Host: m.Host, Persona: m.Persona})
	}
	for _, a := range accounts {
		if _, ok := tx.Account(a.Name); !ok {
			a.Temporary = true
			tx.SaveAccount(&a)
			tx.PlaceLane(a.Name, t.Node)
		}
	}
	return nil
}

// existingAccounts lists those of a team's accounts that exist.
func existingAccounts(tx *store.Tx, t store.Team) (accounts []store.Account) {
	for _, name := range accountNames(t) {
		if a, _ := tx.Account(name); a.Temporary {
			accounts = append(accounts, a)
		}
	}
	return accounts
}
