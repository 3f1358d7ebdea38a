package cli

import (
	"context"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/teams"
	"agenticmail/internal/door/api"
	"agenticmail/internal/home"
	"agenticmail/internal/store"
	"agenticmail/internal/text/term"
)

func (a *app) team() *cobra.Command {
	return group("team", "Have several agents work on one goal in a repository",
		a.teamStart(), a.teamList(), a.teamStatus(), a.teamResume(), a.teamShutdown())
}

func (a *app) teamStart() *cobra.Command {
	in := teams.NewTeam{Rounds: new(int)}
	var wait bool
	cmd := a.withJSON(a.command("start NAME N:ROLE[@HOST]… GOAL|-", "Start a team; its result is the branch agenticmail/NAME", 0, math.MaxInt, func(ctx context.Context, args []string) (err error) {
		if len(args) < 3 || teams.MemberSpec.MatchString(args[len(args)-1]) {
			return usageError(`give a name, the members and a goal, such as: agenticmail team start login 2:executor "Add a login page"`)
		}
		in.Name, in.Members = args[0], args[1:len(args)-1]
		for _, spec := range in.Members {
			if !teams.MemberSpec.MatchString(spec) {
				return usageError("%q does not name members: write N:ROLE or N:ROLE@HOST, such as 2:executor, and put the goal in quotes", spec)
			}
		}
		if in.Goal, err = textOrStdin(args[len(args)-1]); err != nil {
			return err
		}
		if in.Repo, err = home.Resolve(in.Repo, ""); err != nil {
			return err
		}
		return callTeam(ctx, a, api.StartTeam, in, wait)
	}))
	cmd.Example = `  agenticmail team start login 2:executor 1:reviewer --verify "make test" --wait "Add a login page"`
	flags := cmd.Flags()
	flags.StringVar(&in.Repo, "repo", ".", "the repository's `folder`; the team starts from its last commit")
	flags.StringVar(&in.Base, "base", "", "the `branch` to start from, in place of the commit that is checked out")
	flags.StringVar(&in.Setup, "setup", "", "a shell `command` that prepares each new worktree, in a member's sandbox")
	flags.StringArrayVar(&in.Domains, "domain", nil, "a `name` that the members' sandboxes may reach, or go or npm (repeatable)")
	flags.StringArrayVar(&in.Tasks, "task", nil, "a task's `text` for the executors, in place of a lead's plan (repeatable)")
	flags.BoolVar(&in.Plan, "plan", false, "start no task until you have approved the lead's plan")
	flags.StringVar(&in.Verify, "verify", "", "a shell `command` that the merged work must pass; it runs the agents' code, with no sandbox unless --sandbox-verify is given")
	flags.BoolVar(&in.SandboxVerify, "sandbox-verify", false, "run the command of --verify in a worker's sandbox")
	flags.DurationVar((*time.Duration)(&in.VerifyTimeout), "verify-timeout", teams.DefaultVerifyTimeout, "how long the verification may take, and the set-up")
	flags.IntVar(in.Rounds, "rounds", teams.DefaultRounds, "let review or verification send the work back up to `N` times")
	return withTeamWait(cmd, &wait)
}

func withTeamWait(cmd *cobra.Command, wait *bool) *cobra.Command {
	cmd.Flags().BoolVarP(wait, "wait", "w", false, "show progress on standard error, print the report, and exit 0 only on success")
	return cmd
}

func (a *app) teamList() *cobra.Command {
	return a.withJSON(call(a, "list", "List the teams, newest first", api.Teams, func(all []teams.TeamSummary) {
		header := []string{"TEAM", "STATE", "TASKS", "STARTED", "REPOSITORY", "GOAL"}
		table(a, all, "There is no team yet: `agenticmail team start` makes one.", header, func(t teams.TeamSummary) []string {
			return []string{t.Name, paint(a.style, t.State), fmt.Sprint(t.TasksDone, "/", t.TasksTotal), term.Ago(t.StartedAt), cell(t.Repo), cell(t.Goal)}
		})
	}))
}

func (a *app) teamStatus() *cobra.Command {
	var wait bool
	return withTeamWait(a.withJSON(a.command("status NAME", "Show a team's tasks and members, and what blocks them", 1, 1, func(ctx context.Context, args []string) error {
		return callTeam(ctx, a, api.Team, admin.Named{Name: args[0]}, wait)
	})), &wait)
}

func (a *app) teamResume() *cobra.Command {
	var task string
	var wait bool
	cmd := a.withJSON(a.command("resume NAME", "Continue a team that has failed or was shut down, or give any that has ended more work", 1, 1, func(ctx context.Context, args []string) error {
		return callTeam(ctx, a, api.ResumeTeam, teams.ResumeRequest{Name: args[0], Task: task}, wait)
	}))
	cmd.Flags().StringVar(&task, "task", "", "a further task's `text`")
	return withTeamWait(cmd, &wait)
}

func (a *app) teamShutdown() *cobra.Command {
	var force bool
	cmd := a.withJSON(a.command("shutdown NAME", "End a team, and keep its branches", 1, 1, func(ctx context.Context, args []string) error {
		t, err := api.ShutdownTeam.Call(ctx, a.client, teams.ShutdownRequest{Name: args[0], Force: force})
		if err == nil {
			t, err = followStream(ctx, a, api.FollowTeam, admin.Named{Name: t.Name}, func(teams.Team) {})
		}
		if err != nil {
			return err
		}
		return a.present(t, func() { a.printTeam(t) })
	}))
	cmd.Flags().BoolVarP(&force, "force", "f", false, "end running tasks too; their unfinished work is kept on branches")
	return cmd
}

// callTeam calls a route that gives a team, and shows the team or waits for its end.
func callTeam[In any](ctx context.Context, a *app, route api.Route[In, teams.Team], in In, wait bool) error {
	if !wait {
		return show(ctx, a, route, in, a.printTeam)
	}
	t, err := route.Call(ctx, a.client, in)
	if err == nil {
		t, err = followStream(ctx, a, api.FollowTeam, admin.Named{Name: t.Name}, teamProgress(term.For(os.Stderr)))
	}
	if err != nil {
		return err
	}
	return a.presentResult(t, t.State != store.TeamDone, func() { a.say("%s", term.Clean(t.Report)) })
}

// teamProgress returns a function that prints what is new about a team.
func teamProgress(style term.Style) func(teams.Team) {
	shown := map[string]string{}
	say := func(subject, news string) {
		if news != shown[subject] && news != "" {
			fmt.Fprintf(os.Stderr, "%s %s %s\n", style.Dim(time.Now().Format(time.TimeOnly)), style.Bold(subject), news)
		}
		shown[subject] = news
	}
	return func(t teams.Team) {
		for _, task := range t.Tasks {
			if task.State != store.TaskProposed {
				say("task "+itoa(task.Number), paint(style, task.State)+" "+cell(task.Title)+" "+style.Dim(line(task.Member+" "+task.Reason)))
			}
		}
		for i, check := range t.Checks {
			say("verification "+itoa(i+1), checkNote(style, check))
		}
		if t.BaseCheck != nil {
			say("verification of the base", checkNote(style, *t.BaseCheck))
		}
		if t.Verifying != "" {
			say("verification", fmt.Sprintf("%s on %.12s", paint(style, "running"), t.Verifying))
		}
		if t.Decision != "" {
			say(t.Decision, "\n"+term.Clean(t.Plan)+"\n")
		}
		say(t.Name, style.Yellow(line(t.Reason)))
	}
}

func checkNote(style term.Style, check store.TeamCheck) string {
	if check.Passed {
		return style.Green("passed")
	}
	return style.Red("failed") + " (" + check.Result + ")"
}

func (a *app) printTeam(t teams.Team) {
	a.say("%s is %s", a.style.Bold("Team "+t.Name), paint(a.style, t.State))
	a.field("reason", t.Reason)
	a.field("goal", line(t.Goal))
	a.field("branch", fmt.Sprintf("%s in %s, at %.12s", t.Branch, t.Repo, t.Commit))
	a.field("setup", t.Setup)
	a.field("verify", t.Verify)
	for _, check := range t.Checks {
		a.say("%12s %s on %.12s", "", checkNote(a.style, check), check.Commit)
	}
	if t.BaseCheck != nil {
		a.say("%12s %s on the base", "", checkNote(a.style, *t.BaseCheck))
	}
	if t.Verifying != "" {
		a.say("%12s %s on %.12s", "", paint(a.style, "running"), t.Verifying)
	}
	a.field("rounds", fmt.Sprintf("%d of %d used", t.Round, t.LastRound))
	a.field("tokens", fmt.Sprintf("%s in, %s out", term.Count(t.InputTokens), term.Count(t.OutputTokens)))
	a.say("")
	table(a, t.Tasks, "", []string{"TASK", "STATE", "MEMBER", "THREAD", "TITLE", ""}, func(task teams.TeamTask) []string {
		note := task.Reason
		if task.Saved != "" {
			note += " (unfinished work is on " + task.Saved + ")"
		}
		if len(task.Skipped) > 0 {
			note += " (not kept: " + strings.Join(task.Skipped, "; ") + ")"
		}
		return []string{itoa(task.Number), paint(a.style, task.State), task.Member, unlessZero(task.Thread), cell(task.Title), line(note)}
	})
	if t.EndedAt.IsZero() {
		a.say("")
		table(a, t.Members, "", []string{"MEMBER", "HOST", "DUTY", "STATE", "TASK", "TURN"}, func(m teams.TeamMember) []string {
			return []string{m.Name, m.Host, string(m.Duty), paint(a.style, m.State), unlessZero(m.Task), unlessZero(m.Turn)}
		})
	}
}
