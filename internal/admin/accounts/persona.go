package accounts

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"agenticmail/internal/admin"
	"agenticmail/internal/home"
	"agenticmail/internal/schema"
	"agenticmail/internal/store"
	"agenticmail/personas"
)

// SetPersona checks a persona and makes it the account's. A role's text and
// settings are copied in, so that the store alone says how an agent runs.
func SetPersona(a *admin.Admin, account *store.Account, p personas.Persona) error {
	p.Name, p.File = account.Name, ""
	if err := p.Validate(); err != nil {
		return err
	}
	if _, known := a.Hosts[p.Host]; p.Host != "" && !known {
		return fmt.Errorf("there is no host %q: the hosts are %s", p.Host, strings.Join(a.HostNames(), ", "))
	}
	switch account.Kind {
	case store.Person:
		if p.Host != "" {
			return fmt.Errorf("%s is a person, and cannot have a host", account.Name)
		}
	case store.Bridge:
		if p.Host != "" && p.Host != account.Name {
			return fmt.Errorf("%[1]s is the bridge of %[1]s's sessions, and cannot have another host", account.Name)
		}
		p.Host, p.Role = account.Name, personas.BridgeRole
	case store.Agent:
		var err error
		if p, err = WithRole(a, p, account.Persona.Role); err != nil {
			return err
		}
		if p, err = refillCleared(a, p, account.Persona); err != nil {
			return err
		}
	}
	if err := cmp.Or(checkKind(account, p), checkPaths(a, p, account.Persona), checkSenders(p, account.Persona)); err != nil {
		return err
	}
	if p.OutputSchema != account.Persona.OutputSchema && p.OutputSchema != "" {
		if err := schema.Check(p.OutputSchema); err != nil {
			return err
		}
	}
	if p.Workspace != account.Persona.Workspace && p.Workspace != "" {
		if info, err := os.Stat(p.Workspace); err != nil || !info.IsDir() || !filepath.IsAbs(p.Workspace) {
			return fmt.Errorf("the workspace %s does not exist, or is not a folder's full path: make it first, or choose another", p.Workspace)
		}
	}
	account.Host, p.Host = p.Host, ""
	account.Persona = p
	return nil
}

// checkPaths refuses what a sandbox never opens, and a path that is new to the
// account and not there. One that has gone since does not block other changes.
func checkPaths(a *admin.Admin, p, former personas.Persona) error {
	if err := a.Sandbox().Check(p); err != nil {
		return err
	}
	for _, path := range slices.Concat(p.Writable, p.Readable) {
		if slices.Contains(former.Writable, path) || slices.Contains(former.Readable, path) {
			continue
		}
		resolved, _ := home.Resolve(path, "") // Check has resolved it
		if info, err := os.Stat(resolved); err != nil {
			return fmt.Errorf("%s does not exist: make it first, or choose another path", path)
		} else if !info.IsDir() && slices.Contains(p.Writable, path) {
			return fmt.Errorf("writable cannot be %s, which is not a folder: name the folder that it is in", path)
		}
	}
	return nil
}

// senderPattern is an address, or a domain with its @ or with a dot or a wildcard.
var senderPattern = regexp.MustCompile(`^([^@<>]*@[^@<>]+|[^@<>]*[.*][^@<>]*)$`)

// checkSenders refuses a new pattern that names no sender. One that is stored does not block other changes.
func checkSenders(p, former personas.Persona) error {
	stored := slices.Concat(former.Allow, former.AllowAutomated)
	for _, pattern := range slices.Concat(p.Allow, p.AllowAutomated) {
		if _, err := path.Match(pattern, ""); (err != nil || !senderPattern.MatchString(pattern)) && !slices.Contains(stored, pattern) {
			return fmt.Errorf("%q names no sender: write an address, a domain or a pattern, such as ada@example.com, example.com or *@example.com", pattern)
		}
	}
	return nil
}

// changeKind makes an account a person's or an agent's.
func changeKind(account *store.Account, human bool) error {
	switch {
	case human == (account.Kind == store.Person):
	case account.Name == store.Operator, account.Kind == store.Bridge, account.Temporary:
		return fmt.Errorf("%s belongs to agenticmail itself, and keeps its kind: `agenticmail account add` makes another account", account.Name)
	case human:
		account.Kind = store.Person
	default:
		// A person's role was never copied in.
		account.Kind, account.Persona.Role = store.Agent, ""
	}
	return nil
}

// WithRole fills p in from its role. A setting that it had only from its former role is replaced.
func WithRole(a *admin.Admin, p personas.Persona, former string) (personas.Persona, error) {
	p.Role = cmp.Or(p.Role, personas.DefaultRole)
	if p.Role == former {
		return p, nil
	}
	roles, err := personas.Roles(a.Home.Roles())
	if err != nil {
		return p, err
	}
	delete(roles, personas.BridgeRole)
	role, ok := roles[p.Role]
	if !ok {
		return p, fmt.Errorf("there is no role %q for an agent: the roles are %s", p.Role, strings.Join(slices.Sorted(maps.Keys(roles)), ", "))
	}
	old := roles[former]
	unset(&p.Text, old.Text)
	unset(&p.Description, old.Description)
	unset(&p.Access, old.Access)
	unset(&p.Model, old.Model)
	unset(&p.Effort, old.Effort)
	unset(&p.Tier, old.Tier)
	unset(&p.Timeout, old.Timeout)
	unset(&p.OutputSchema, old.OutputSchema)
	return p.Over(role), nil
}

// refillCleared gives the role's value to each setting that an edit has emptied,
// so that a reviewer whose access is cleared stays read-only.
func refillCleared(a *admin.Admin, p, before personas.Persona) (personas.Persona, error) {
	if p.Role != before.Role || reflect.DeepEqual(refilled(p, before, before), p) {
		return p, nil
	}
	role, err := WithRole(a, personas.Persona{Role: p.Role}, "")
	return refilled(p, before, role), err
}

func refilled(p, before, from personas.Persona) personas.Persona {
	refill(&p.Text, before.Text, from.Text)
	refill(&p.Description, before.Description, from.Description)
	refill(&p.Access, before.Access, from.Access)
	refill(&p.Model, before.Model, from.Model)
	refill(&p.Effort, before.Effort, from.Effort)
	refill(&p.Tier, before.Tier, from.Tier)
	refill(&p.Timeout, before.Timeout, from.Timeout)
	refill(&p.OutputSchema, before.OutputSchema, from.OutputSchema)
	return p
}

func refill[T comparable](field *T, before, from T) {
	if before != *new(T) {
		*field = cmp.Or(*field, from)
	}
}

func unset[T comparable](field *T, inherited T) {
	if *field == inherited {
		*field = *new(T)
	}
}

// save stores an account. A new host or workspace frees its lane from its node,
// except that a workspace or repository which was just named is on this one.
func save(a *admin.Admin, tx *store.Tx, account *store.Account) {
	old, _ := tx.Account(account.Name)
	tx.SaveAccount(account)
	switch moved := account.Persona.Workspace != old.Persona.Workspace || account.Persona.Repo != old.Persona.Repo; {
	case account.Persona.Repo != "" && moved, moved && account.Persona.Workspace != "" && a.RunsHere(account.Host):
		tx.PlaceLane(account.Name, a.Config.Get().Node)
	case moved, account.Host != old.Host:
		freeLane(tx, account)
	}
}
