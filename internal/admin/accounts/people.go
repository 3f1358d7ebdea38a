package accounts

import (
	"fmt"
	"slices"

	"agenticmail/internal/admin"
	"agenticmail/internal/store"
	"agenticmail/personas"
)

// checkKind refuses a person's settings on an agent, and an agent's only_for on a person.
func checkKind(account *store.Account, p personas.Persona) error {
	switch person := account.Kind == store.Person; {
	case person && len(p.OnlyFor) > 0:
		return fmt.Errorf("%s is a person, and only_for is for agents: leave it out", account.Name)
	case !person && (len(p.Emails) > 0 || p.Admin):
		return fmt.Errorf("email and admin are for people, and %s is not one: give --human, or leave them out (--allow lets an address mail an agent)", account.Name)
	default:
		return nil
	}
}

// checkPeople refuses an address that is taken, and a new name in only_for that is not a
// person's. A removed person's name may stay there, since an empty list would admit everyone.
func checkPeople(a *admin.Admin, tx *store.Tx, name string, p, former personas.Persona) error {
	for _, address := range p.Emails {
		if _, local := a.Office.Local(address); local {
			return fmt.Errorf("%s is one of this installation's own addresses: give the one that %s's mail is from", address, name)
		}
		if other, taken := a.Office.PersonAt(tx, address); taken && other.Name != name {
			return fmt.Errorf("%s is %s's address already, and can be only one person's: take it from them first", address, other.Name)
		}
	}
	for _, person := range p.OnlyFor {
		if account, _ := tx.Account(person); !account.IsPerson() && !slices.Contains(former.OnlyFor, person) {
			return fmt.Errorf("only_for names %q, who is not a person here: `agenticmail account add NAME --human` makes one", person)
		}
	}
	return nil
}
