// Package teams shows, starts and stops teams. Package team runs them.
package teams

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/flow/team"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

// Ending is the state of a team that is being cleared away.
const Ending store.TeamState = "ending"

// TeamSummary is a team as a list shows it.
type TeamSummary struct {
	Name string `json:"name"`
	Goal string `json:"goal"`
	// State is running, ending, done, failed or stopped.
	State store.TeamState `json:"state"`
	// Reason says why the team has ended, or what holds up a running one.
	Reason string `json:"reason,omitempty"`
	// Decision is the id of the one that waits on the team's plan.
	Decision string `json:"decision,omitempty"`
	// Verifying is the commit on which its command is running.
	Verifying string `json:"verifying,omitempty"`
	// Verified is set if the team is done and its command passed on Commit.
	Verified bool   `json:"verified"`
	Repo     string `json:"repo"`
	Branch   string `json:"branch"`
	Base     string `json:"base"`
	Commit   string `json:"commit"`
	Node     string `json:"node"`
	// TasksDone and TasksTotal count the changes, not the plan or the reviews.
	TasksDone  int       `json:"tasksDone"`
	TasksTotal int       `json:"tasksTotal"`
	StartedAt  time.Time `json:"startedAt"`
	EndedAt    time.Time `json:"endedAt,omitzero"`
}

// Version changes each time that a team starts or ends.
func (t TeamSummary) Version() string { return admin.Version(t.StartedAt, t.EndedAt) }

// Version is that of a team's summary.
func Version(_ *admin.Admin, tx *store.Tx, name string) (string, error) {
	t, err := findTeam(tx, name)
	return TeamSummary{StartedAt: t.StartedAt, EndedAt: t.EndedAt}.Version(), err
}

// Team is a team with its members and tasks.
type Team struct {
	TeamSummary
	Members []TeamMember `json:"members"`
	Tasks   []TeamTask   `json:"tasks"`
	// Plan is all that a yes to the Decision would do.
	Plan string `json:"plan,omitempty"`
	// Verify is the command, and Checks are its runs.
	Verify string            `json:"verify,omitempty"`
	Checks []store.TeamCheck `json:"checks"`
	// BaseCheck is its run on Base, which follows the first that failed.
	BaseCheck     *store.TeamCheck `json:"baseCheck,omitempty"`
	SandboxVerify bool             `json:"sandboxVerify"`
	Setup         string           `json:"setup,omitempty"`
	// Round counts the times that the work was sent back, of LastRound at most.
	Round     int `json:"round"`
	LastRound int `json:"lastRound"`
	hosts.Usage
	// Report is the markdown that the operator got when the team ended.
	Report string `json:"report,omitempty"`
}

// TeamMember is one agent of a team.
type TeamMember struct {
	Name string     `json:"name"`
	Role string     `json:"role"`
	Duty store.Duty `json:"duty"`
	Host string     `json:"host"`
	// State and Folder are the account's, and empty once the team has ended.
	State  string `json:"state,omitempty"`
	Folder string `json:"folder,omitempty"`
	Task   int    `json:"task,omitempty"`
	Turn   int64  `json:"turn,omitempty"`
	// HasRun is set once it has had a turn.
	HasRun bool `json:"hasRun"`
}

// TeamTask is a plan, a change or a review.
type TeamTask struct {
	Number int             `json:"number"`
	Duty   store.Duty      `json:"duty"`
	Title  string          `json:"title"`
	Text   string          `json:"text"`
	Check  string          `json:"check,omitempty"`
	Needs  []int           `json:"needs,omitempty"`
	State  store.TaskState `json:"state"`
	// Reason says what blocks the task, or why it failed or went back.
	Reason   string `json:"reason,omitempty"`
	Member   string `json:"member,omitempty"`
	Thread   int64  `json:"thread,omitempty"`
	Failures int    `json:"failures"`
	// Commit is the task's on the team's branch.
	Commit string `json:"commit,omitempty"`
	// Saved is a branch that holds an unfinished attempt.
	Saved string `json:"saved,omitempty"`
	// Skipped names the changes that could not be made or kept.
	Skipped []string `json:"skipped,omitempty"`
}

// List lists the teams, newest first.
func List(ctx context.Context, a *admin.Admin, _ admin.None) ([]TeamSummary, error) {
	return admin.Read(ctx, a, func(tx *store.Tx) ([]TeamSummary, error) {
		q := a.QueueView(tx)
		return admin.Each(tx.Teams(), func(t store.Team) TeamSummary { return summarise(q, t, tx.TeamTasks(t.Name)) }), nil
	})
}

// Get shows a team's members and tasks, and what blocks them.
func Get(ctx context.Context, a *admin.Admin, in admin.Named) (Team, error) {
	return admin.Read(ctx, a, func(tx *store.Tx) (Team, error) { return get(a, tx, in.Name) })
}

func get(a *admin.Admin, tx *store.Tx, name string) (Team, error) {
	t, err := findTeam(tx, name)
	if err != nil {
		return Team{}, err
	}
	return describe(a.QueueView(tx), t), nil
}

func findTeam(tx *store.Tx, name string) (store.Team, error) {
	t, ok := tx.Team(strings.ToLower(name))
	if !ok {
		return t, admin.NotFound("there is no team %q: `agenticmail team list` shows the teams", name)
	}
	return t, nil
}

// Reason says why a team has ended, or what holds up a running one.
func Reason(q *admin.QueueView, t store.Team) string {
	if node, ok := q.Tx.Node(t.Node); !t.Ended() && (!ok || !q.Alive(node)) {
		return "waiting for the node " + t.Node + ", which has the repository"
	}
	return t.Reason
}

func summarise(q *admin.QueueView, t store.Team, tasks []store.TeamTask) TeamSummary {
	view := TeamSummary{
		Name: t.Name, Goal: t.Goal, State: t.State, Reason: Reason(q, t), Verified: t.State == store.TeamDone && t.Verify != "",
		Repo: t.Repo, Branch: t.Branch(), Base: t.Base, Commit: t.Tip, Node: t.Node, StartedAt: t.StartedAt, EndedAt: t.EndedAt,
	}
	if !t.Ended() && t.State != store.TeamRunning {
		view.State = Ending
	}
	if d, open := team.OpenPlan(q.Tx, t); open {
		view.Decision = d.Name()
		view.Reason = fmt.Sprintf("waiting for your decision on its plan: `agenticmail approve %[1]s`, `agenticmail deny %[1]s` or `agenticmail revise %[1]s TEXT`", d.Name())
	}
	if view.Reason == "" {
		view.Verifying = team.Verifying(q.Tx, t)
	}
	for _, task := range tasks {
		if task.Duty == store.DutyWork {
			view.TasksTotal++
			if task.State == store.TaskDone {
				view.TasksDone++
			}
		}
	}
	return view
}

func describe(q *admin.QueueView, t store.Team) Team {
	tasks := q.Tx.TeamTasks(t.Name)
	asked, _ := team.OpenPlan(q.Tx, t)
	return Team{
		TeamSummary: summarise(q, t, tasks), Plan: asked.Detail, Verify: t.Verify, Checks: append([]store.TeamCheck{}, t.Checks...),
		BaseCheck: t.BaseCheck, SandboxVerify: t.SandboxVerify, Setup: t.Setup,
		Round: t.Round, LastRound: t.LastRound, Usage: q.Tx.TeamUsage(t), Report: t.Report,
		Members: admin.Each(t.Members, func(m store.TeamMember) TeamMember { return describeMember(q, m, tasks) }),
		Tasks: admin.Each(tasks, func(task store.TeamTask) TeamTask {
			request, _ := q.Tx.Request(task.Request)
			view := TeamTask{
				Number: task.Number, Duty: task.Duty, Title: team.Title(task.Text), Text: task.Text, Check: task.Check, Needs: task.Needs,
				State: task.State, Reason: task.Reason, Member: task.Member, Thread: request.Thread,
				Failures: task.Failures, Commit: task.Merged, Saved: task.Saved, Skipped: task.Skipped,
			}
			if blocker := taskBlocker(q, task, tasks); blocker != "" && t.State == store.TeamRunning {
				view.Reason = blocker
			}
			return view
		}),
	}
}

func describeMember(q *admin.QueueView, m store.TeamMember, tasks []store.TeamTask) TeamMember {
	view := TeamMember{Name: m.Name, Role: m.Persona.Role, Duty: m.Duty, Host: m.Host, HasRun: len(q.Tx.Turns(m.Name, 1)) > 0}
	if stored, ok := q.Tx.Account(m.Name); ok {
		account := accounts.View(q, stored)
		view.State, view.Folder, view.Turn = account.State, account.Folder, account.Turn
	}
	if i := slices.IndexFunc(tasks, func(t store.TeamTask) bool { return t.InHand() && t.Member == m.Name }); i >= 0 {
		view.Task = tasks[i].Number
	}
	return view
}

// taskBlocker says what keeps a task of a running team from getting on.
func taskBlocker(q *admin.QueueView, task store.TeamTask, tasks []store.TeamTask) string {
	switch task.State {
	case store.TaskProposed:
		return fmt.Sprintf("proposed in task %d", task.AddedBy)
	case store.TaskBlocked:
		return "the plan waits for your decision"
	case store.TaskQueued:
		if awaited := team.Awaited(task, tasks); len(awaited) > 0 {
			return "waiting for task " + strings.Join(admin.Each(awaited, strconv.Itoa), ", ")
		}
		return "waiting for a free member"
	case store.TaskRunning:
		account, ok := q.Tx.Account(task.Member)
		if !ok {
			return task.Member + " has been removed"
		}
		for _, d := range q.Tx.DeliveriesFor(task.Request) {
			// Mail that only waits for its turn to be claimed is not blocked.
			if why := q.Why(account, d); d.Wake == store.Held || d.Wake == store.Pending && why != d.Reason {
				return why
			}
		}
		if blocks := work.Blocks(q.Tx, task.Request); len(blocks) > 0 {
			return q.Blocked(blocks[0].Request)
		}
		if asked := work.Outstanding(q.Tx, task.Request); len(asked) > 0 {
			return "waiting for the answer of " + asked[0].Account
		}
	}
	return ""
}
