package daemon

import (
	"context"
	"strings"

	"agenticmail/internal/store"
	"agenticmail/internal/team"
	"agenticmail/internal/tools"
)

func (d *daemon) wireTeams(server *tools.Server) {
	d.run((&team.Reconciler{Office: d.office, Home: d.admin.Home, Env: PublicEnv(d.config)}).Run)

	type input struct {
		Tasks []team.Proposal `json:"tasks"`
	}
	spec := tools.Spec{Name: "add_tasks", Description: "Add tasks for your team's workers. Only for a team's lead or reviewer.", Turns: true, Effect: tools.Records}
	tools.Add(server, spec, func(ctx context.Context, c tools.Caller, in input) (string, error) {
		var ids []string
		err := d.office.Store.Write(ctx, func(tx *store.Tx) (err error) {
			ids, err = team.Propose(tx, c.Sender, in.Tasks)
			return err
		})
		return "These, and no others of yours, start after your final message: " + strings.Join(ids, ", "), err
	})
}
