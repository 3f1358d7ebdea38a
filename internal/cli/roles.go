package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin/accounts"
)

func (a *app) roles() *cobra.Command {
	return a.withJSON(a.command("roles", "List the roles; needs no daemon", 0, 0, func(context.Context, []string) error {
		hostNames := a.hosts.Names()
		cfg, err := a.loadConfig()
		if err != nil {
			return err
		}
		roles, err := accounts.ListRoles(a.home, cfg, hostNames)
		if err != nil {
			return err
		}
		return a.present(roles, func() {
			table(a, roles, "", []string{"ROLE", "ACCESS", "EFFORT", "TIMEOUT", "TIER", "FOR"}, func(r accounts.Role) []string {
				return a.roleCells(r, hostNames)
			})
			a.say("\n%s", a.style.Dim("A file NAME.md in "+line(a.home.Roles())+" adds a role, or overrides one."))
		})
	}))
}

func (a *app) roleCells(r accounts.Role, hostNames []string) []string {
	timeout, tier, purpose := "", []string{r.Tier}, line(r.Description)
	if r.Timeout != 0 {
		timeout = r.Timeout.String()
	}
	for _, host := range hostNames {
		if model, ok := r.Models[host]; ok {
			tier = append(tier, host+"="+model)
		}
	}
	if r.File != "" {
		purpose += a.style.Dim(" (your file)")
	}
	return []string{r.Name, string(r.Access), cell(r.Effort), timeout, line(strings.Join(tier, " ")), purpose}
}
