package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin/jobs"
	"agenticmail/internal/door/api"
	"agenticmail/internal/text/term"
)

func (a *app) jobs() *cobra.Command {
	return withLimit(a.withJSON(a.command("jobs", "List the jobs that `ask` started, newest first", 0, 0, func(ctx context.Context, _ []string) error {
		return show(ctx, a, api.Jobs, jobs.Query{Limit: a.limit()}, func(all []jobs.Job) {
			header := []string{"JOB", "HOST", "ASKED", "STATE", "FOLDER", "SUBJECT"}
			table(a, all, "There is no job: `agenticmail ask` starts one.", header, func(j jobs.Job) []string {
				state := cmp.Or(string(j.Outcome), "running")
				if j.Waiting != "" {
					state = "waiting"
				}
				return []string{j.ID, j.Host, term.Ago(j.AskedAt), paint(a.style, state), cell(j.Folder), cell(j.Subject)}
			})
		})
	})))
}
