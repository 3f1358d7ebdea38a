package store

import (
	"time"

	"agenticmail/hosts"
	"agenticmail/personas"
)

// Teams is the topic of a change to a team or its tasks.
const Teams Topic = "teams"

// TeamState is where a team stands.
type TeamState string

// The states of a team. It leaves TeamRunning first, and has ended once its
// worktrees are cleared and its report is sent.
const (
	TeamRunning TeamState = "running"
	TeamDone    TeamState = "done"
	TeamFailed  TeamState = "failed"
	TeamStopped TeamState = "stopped"
)

// Duty is what a member does for its team, and so the kind of a task.
type Duty string

// The duties.
const (
	DutyPlan   Duty = "plan"
	DutyWork   Duty = "work"
	DutyReview Duty = "review"
)

// TeamMember is what it takes to make a member's account, which exists only
// until the team ends.
type TeamMember struct {
	Name    string           `json:"name"`
	Duty    Duty             `json:"duty"`
	Host    string           `json:"host"`
	Persona personas.Persona `json:"persona"`
}

// TeamCheck is one run of a team's verification.
type TeamCheck struct {
	Round  int    `json:"round"`
	Commit string `json:"commit"`
	Passed bool   `json:"passed"`
	// Result says how the command ended.
	Result string `json:"result"`
	Output string `json:"output"`
}

// TeamPlan is where a plan stands that needs the operator's yes.
type TeamPlan struct {
	Approved bool `json:"approved"`
	// Shown is the list of tasks that the operator was last asked about.
	Shown string `json:"shown"`
	// Changes are what they have sent plans back with, oldest first.
	Changes []PlanChange `json:"changes"`
}

// PlanChange is what the operator said to a plan.
type PlanChange struct {
	Text string `json:"text"`
	// Tasks holds the titles of those whose numbers are in Text, since each plan uses the numbers again.
	Tasks map[int]string `json:"tasks"`
}

// Team is a group of agents with one goal in one repository.
type Team struct {
	Name    string
	Goal    string
	Members []TeamMember
	// Node has the repository, which the operator named as Repo.
	Node   string
	Repo   string
	GitDir string
	// Base is the commit that the team began with, and Tip holds all merged
	// work. Published is what the team's branch was last set to.
	Base, Tip, Published string
	// AskedAt is what Tip was when the operator last asked for work.
	AskedAt string
	// Plan is nil unless the lead's plan needs the operator's yes.
	Plan *TeamPlan

	// Setup prepares each new worktree. VerifyTimeout bounds it too.
	Setup         string
	Verify        string
	SandboxVerify bool
	VerifyTimeout time.Duration
	Checks        []TeamCheck
	// BaseCheck is the verification of Base, which is run once another has failed.
	BaseCheck *TeamCheck
	// Round counts the times that review or verification sent the work back.
	// It may reach LastRound, which a start or a resume sets Rounds ahead.
	Rounds, Round, LastRound int

	State TeamState
	// Resuming is set until a team that is at work again has looked at its branch.
	Resuming bool
	// Reason says why the team has ended, or what holds up a running one.
	Reason    string
	Report    string
	StartedAt time.Time
	EndedAt   time.Time
}

func (*Team) table() string { return "teams" }

func (t *Team) columns() []column {
	return []column{
		{"name", &t.Name}, {"goal", &t.Goal}, {"members", asJSON{&t.Members}}, {"node", &t.Node}, {"repo", &t.Repo},
		{"git_dir", &t.GitDir}, {"base", &t.Base}, {"tip", &t.Tip}, {"published", &t.Published}, {"verify", &t.Verify},
		{"verify_timeout", (*int64)(&t.VerifyTimeout)}, {"checks", asJSON{&t.Checks}}, {"rounds", &t.Rounds},
		{"round", &t.Round}, {"last_round", &t.LastRound}, {"state", &t.State}, {"reason", &t.Reason},
		{"report", &t.Report}, {"started_at", &t.StartedAt}, {"ended_at", &t.EndedAt}, {"setup", &t.Setup},
		{"sandbox_verify", &t.SandboxVerify}, {"base_check", asJSON{&t.BaseCheck}}, {"asked_at_commit", &t.AskedAt}, {"resuming", &t.Resuming},
		{"plan", asJSON{&t.Plan}},
	}
}

// Branch is where the team's work is merged.
func (t Team) Branch() string { return "agenticmail/" + t.Name }

// Planning reports whether the team's plan still needs a yes. Until then it has no branch, and no member but its lead.
func (t Team) Planning() bool { return t.Plan != nil && !t.Plan.Approved }

// Ended reports whether nothing is left to do for the team, unless it is resumed.
func (t Team) Ended() bool { return !t.EndedAt.IsZero() }

// Team finds a team by its name, which is in lower case.
func (tx *Tx) Team(name string) (Team, bool) { return find[Team](tx, "WHERE name = $1", name) }

// Teams lists the teams, newest first.
func (tx *Tx) Teams() []Team { return list[Team](tx, "ORDER BY started_at DESC, name") }

// RunningTeams lists the teams that are at work, by name.
func (tx *Tx) RunningTeams() []Team { return list[Team](tx, "WHERE state = 'running' ORDER BY name") }

// TeamsAt names the teams of a node that have not ended.
func (tx *Tx) TeamsAt(node string) []string {
	return values[string](tx, "SELECT name FROM teams WHERE node = $1 AND ended_at = 0", node)
}

// SaveTeam adds or rewrites a team.
func (tx *Tx) SaveTeam(t *Team) {
	upsert(tx, t, 1)
	tx.Signal(Teams)
}

// DeleteTeam removes a team with its tasks. Its mail and turns stay.
func (tx *Tx) DeleteTeam(name string) { tx.exec("DELETE FROM teams WHERE name = $1", name) }

// TeamUsage adds up the turns of a team's members.
func (tx *Tx) TeamUsage(t Team) (total hosts.Usage) {
	for _, m := range t.Members {
		total.Add(tx.usage("account = $1 AND started_at >= $2", m.Name, t.StartedAt))
	}
	return total
}

// TaskState is where a team's task stands.
type TaskState string

// The states of a task.
const (
	// TaskProposed counts only once the plan or review that added it is done.
	TaskProposed TaskState = "proposed"
	TaskQueued   TaskState = "queued"
	TaskRunning  TaskState = "running"
	// TaskBlocked is a plan that is made, and waits for the operator's yes.
	TaskBlocked TaskState = "blocked"
	// TaskConflicted is about to go back to its worker.
	TaskConflicted TaskState = "conflicted"
	TaskDone       TaskState = "done"
	TaskFailed     TaskState = "failed"
)

// TeamTask is one piece of a team's work: a plan, a change or a review.
type TeamTask struct {
	Team   string
	Number int
	Duty   Duty
	Text   string
	// Check says how to tell that the task is done. A model wrote it, so it is only ever text for other models.
	Check string
	// Role, if set, is the only one whose members may take the task.
	Role string
	// Needs are the numbers of the tasks that must be done first.
	Needs []int
	Round int
	// AddedBy is the plan or review that added the task, in the turn AddedIn
	// and under its own Label.
	AddedBy int
	AddedIn int64
	Label   string

	State  TaskState
	Member string
	// Request is the latest that was made for the task.
	Request int64
	// Failures counts the attempts that came to nothing. Reason is why the
	// task last went back.
	Failures int
	Reason   string

	// Base is the commit that the member's worktree started from.
	Base string
	// After a conflict, Unmerged is the worker's own commit and Conflicted the
	// tree with the markers.
	Unmerged, Conflicted string
	// Merged is the task's commit on the team's branch, if it changed anything.
	Merged string
	// Saved is the branch that holds what an unfinished attempt left.
	Saved string
	// Skipped names the changes that could not be made or kept, each with its reason.
	Skipped []string
}

func (*TeamTask) table() string { return "team_tasks" }

func (t *TeamTask) columns() []column {
	return []column{
		{"team", &t.Team}, {"number", &t.Number}, {"duty", &t.Duty}, {"text", &t.Text}, {"role", &t.Role},
		{"needs", asJSON{&t.Needs}}, {"round", &t.Round}, {"added_by", &t.AddedBy}, {"added_in", &t.AddedIn},
		{"label", &t.Label}, {"state", &t.State}, {"member", &t.Member}, {"request", &t.Request},
		{"failures", &t.Failures}, {"reason", &t.Reason}, {"base", &t.Base}, {"unmerged", &t.Unmerged},
		{"conflicted", &t.Conflicted}, {"merged", &t.Merged}, {"saved", &t.Saved}, {"skipped", asJSON{&t.Skipped}},
		{"done_when", &t.Check},
	}
}

// InHand reports whether the task occupies its member.
func (t TeamTask) InHand() bool { return t.State == TaskRunning || t.State == TaskConflicted }

// TeamTasks lists a team's tasks by number.
func (tx *Tx) TeamTasks(team string) []TeamTask {
	return list[TeamTask](tx, "WHERE team = $1 ORDER BY number", team)
}

// SaveTeamTask rewrites a task, or adds one that has no number yet and sets that.
func (tx *Tx) SaveTeamTask(t *TeamTask) {
	if t.Number == 0 {
		t.Number = value[int](tx, "SELECT COALESCE(MAX(number), 0) + 1 FROM team_tasks WHERE team = $1", t.Team)
	}
	upsert(tx, t, 2)
	tx.Signal(Teams)
}

// WithdrawProposals removes the tasks that a plan or a review has proposed.
func (tx *Tx) WithdrawProposals(by TeamTask) {
	tx.exec("DELETE FROM team_tasks WHERE team = $1 AND added_by = $2 AND state = 'proposed'", by.Team, by.Number)
	tx.Signal(Teams)
}
