package accounts

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"agenticmail/internal/admin"
	"agenticmail/internal/store"
)

// Claim asks that a host own some agents, or give them up.
type Claim struct {
	Host  string   `json:"host"`
	Names []string `json:"names,omitempty"`
	// All adds every unclaimed agent or, with Unclaim, every agent of the host's.
	All     bool `json:"all,omitempty"`
	Unclaim bool `json:"unclaim,omitempty"`
}

// Claimed is what became of a Claim.
type Claimed struct {
	Host    string        `json:"host"`
	Results []ClaimResult `json:"results"`
}

// ClaimResult is what became of one account.
type ClaimResult struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Reason string `json:"reason"`
}

const accountsPerWrite = 100

// ChangeOwner changes agents' owner. Only a name takes an agent from another host.
func ChangeOwner(ctx context.Context, a *admin.Admin, in Claim) (Claimed, error) {
	if _, known := a.Hosts[in.Host]; !known {
		return Claimed{}, admin.NotFound("there is no host %q: the hosts are %s", in.Host, strings.Join(a.HostNames(), ", "))
	}
	from, to := "", in.Host
	if in.Unclaim {
		from, to = to, from
	}
	names, err := admin.Read(ctx, a, func(tx *store.Tx) ([]string, error) {
		names := slices.Clone(in.Names)
		if in.All {
			for _, account := range tx.Roster() {
				if account.Kind == store.Agent && account.Host == from && !slices.Contains(in.Names, account.Name) {
					names = append(names, account.Name)
				}
			}
		}
		return names, nil
	})
	out := Claimed{Host: in.Host, Results: []ClaimResult{}}
	for batch := range slices.Chunk(names, accountsPerWrite) {
		if err != nil {
			break
		}
		err = a.Store.Apply(ctx, func(tx *store.Tx) {
			for _, name := range batch {
				if account, err := a.Office.Account(tx, name); err != nil {
					out.Results = append(out.Results, ClaimResult{name, false, err.Error()})
				} else {
					out.Results = append(out.Results, handOver(tx, account, from, to))
				}
			}
		})
	}
	return out, err
}

// handOver gives an agent to the host named to. If that is empty, it unclaims an agent of from's.
func handOver(tx *store.Tx, account store.Account, from, to string) ClaimResult {
	done := "claimed for " + to
	switch {
	case account.Kind != store.Agent:
		return ClaimResult{account.Name, false, fmt.Sprintf("it is a %s, and only an agent has an owner to change", account.Kind)}
	case account.Host == to && to == "":
		return ClaimResult{account.Name, true, "already unclaimed"}
	case account.Host == to:
		return ClaimResult{account.Name, true, "already " + done}
	case to == "" && account.Host != from:
		return ClaimResult{account.Name, false, "it belongs to " + account.Host + ", which alone can give it up"}
	case to == "":
		done = "unclaimed: its mail waits until a host claims it"
	case account.Host != "":
		done += ", from " + account.Host
	}
	account.Host = to
	tx.SaveAccount(&account)
	freeLane(tx, &account)
	return ClaimResult{account.Name, true, done}
}
