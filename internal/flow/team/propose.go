package team

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

const (
	// maxTasksAtOnce bounds the tasks of a start, a plan or a review.
	maxTasksAtOnce = 50
	maxText        = 64 << 10
	maxCheck       = 2 << 10
	maxLabel       = 64
)

// Proposal is a task as a lead or a reviewer words it.
type Proposal struct {
	ID    string   `json:"id" jsonschema:"a short name"`
	Text  string   `json:"text" jsonschema:"a title line, then all that the worker must know"`
	Check string   `json:"check,omitempty" jsonschema:"how to tell that it is done, such as a command"`
	After []string `json:"after,omitempty" jsonschema:"ids of tasks to merge first"`
	Role  string   `json:"role,omitempty" jsonschema:"only for workers of this role"`
}

// Propose records tasks for the plan or review that a turn is at work on, and
// tells the model all that it now has. They add to those of the same turn, and
// replace an earlier turn's, so a turn that runs twice adds its tasks once.
func Propose(tx *store.Tx, by post.Sender, proposals []Proposal) (result string, err error) {
	t, author, ok := authorOf(tx, by)
	if !ok {
		return "", errors.New("only a team's lead or reviewer can add tasks, in the turn that answers the team's request for a plan or a review")
	}
	if len(proposals) == 0 {
		return "", errors.New("the list of tasks is empty: if there is nothing to add, just give your final message")
	}
	proposals = append(proposedIn(tx.TeamTasks(t.Name), by.Turn), proposals...)
	if proposals, err = inOrder(proposals, workerRoles(t)); err == nil && t.Planning() {
		err = checkLength(proposals)
	}
	if err != nil {
		return "", fmt.Errorf("no task was added: %w", err)
	}
	tx.WithdrawProposals(author)
	numbers := map[string]int{}
	var ids, unchecked []string
	for _, p := range proposals {
		task := store.TeamTask{
			Team: t.Name, Duty: store.DutyWork, Text: p.Text, Check: p.Check, Role: p.Role, Round: t.Round,
			AddedBy: author.Number, AddedIn: by.Turn, Label: p.ID, State: store.TaskProposed,
		}
		for _, id := range p.After {
			task.Needs = append(task.Needs, numbers[id])
		}
		tx.SaveTeamTask(&task)
		numbers[p.ID], ids = task.Number, append(ids, p.ID)
		if p.Check == "" {
			unchecked = append(unchecked, p.ID)
		}
	}
	return text("proposed", struct {
		Planning       bool
		IDs, Unchecked []string
	}{t.Planning(), ids, unchecked}), nil
}

// authorOf finds the plan or review that a turn is at work on.
func authorOf(tx *store.Tx, by post.Sender) (store.Team, store.TeamTask, bool) {
	name, _, _ := strings.Cut(by.Account, ".")
	t, _ := tx.Team(name)
	turn, _ := tx.Turn(by.Turn)
	for _, task := range tx.TeamTasks(name) {
		if task.Duty != store.DutyWork && task.State == store.TaskRunning && task.Request == turn.Request {
			return t, task, t.State == store.TeamRunning && turn.State == store.TurnRunning
		}
	}
	return t, store.TeamTask{}, false
}

// proposedIn gives what a turn has proposed so far.
func proposedIn(tasks []store.TeamTask, turn int64) (proposals []Proposal) {
	labels := map[int]string{}
	for _, task := range tasks {
		if task.AddedIn != turn {
			continue
		}
		p := Proposal{ID: task.Label, Text: task.Text, Check: task.Check, Role: task.Role}
		for _, number := range task.Needs {
			p.After = append(p.After, labels[number])
		}
		labels[task.Number], proposals = p.ID, append(proposals, p)
	}
	return proposals
}

// inOrder checks proposals, and sorts them so that each follows those it needs.
// One that is repeated counts once, with its last check.
func inOrder(proposals []Proposal, roles []string) (sorted []Proposal, err error) {
	var left []Proposal
	has := func(list []Proposal, id string) bool {
		return slices.ContainsFunc(list, func(p Proposal) bool { return p.ID == id })
	}
	for _, p := range proposals {
		p.Role, p.Check = strings.ToLower(strings.TrimSpace(p.Role)), strings.TrimSpace(p.Check)
		switch same := slices.IndexFunc(left, func(q Proposal) bool { return q.ID == p.ID && q.Text == p.Text }); {
		case len(p.Check) > maxCheck:
			return nil, fmt.Errorf("the check of %.64q is past the limit of %d KiB: shorten it", p.ID, maxCheck>>10)
		case same >= 0:
			left[same].Check = cmp.Or(p.Check, left[same].Check)
			continue
		case p.ID == "" || len(p.ID) > maxLabel:
			return nil, fmt.Errorf("each task needs an id of 1 to %d characters", maxLabel)
		case has(left, p.ID):
			return nil, fmt.Errorf("two tasks have the id %q", p.ID)
		case p.Role != "" && !slices.Contains(roles, p.Role):
			return nil, fmt.Errorf("the team has no worker in the role %.64q, only %s", p.Role, strings.Join(roles, ", "))
		case len(left) == maxTasksAtOnce:
			return nil, fmt.Errorf("the limit is %d tasks: join some", maxTasksAtOnce)
		}
		if err := checkText(fmt.Sprintf("the task %q", p.ID), p.Text); err != nil {
			return nil, err
		}
		p.After = slices.Compact(slices.Sorted(slices.Values(p.After)))
		left = append(left, p)
	}
	for _, p := range left {
		if i := slices.IndexFunc(p.After, func(id string) bool { return !has(left, id) }); i >= 0 {
			return nil, fmt.Errorf("%q is to come after %.64q, which is not the id of one of your tasks", p.ID, p.After[i])
		}
	}
	for len(left) > 0 {
		i := slices.IndexFunc(left, func(p Proposal) bool {
			return !slices.ContainsFunc(p.After, func(id string) bool { return !has(sorted, id) })
		})
		if i < 0 {
			return nil, fmt.Errorf("%q could never start, because tasks wait for each other in a cycle", left[0].ID)
		}
		sorted = append(sorted, left[i])
		left = slices.Delete(left, i, i+1)
	}
	return sorted, nil
}

func checkText(what, text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return fmt.Errorf("%s is empty: say what is to be done", what)
	case len(text) > maxText:
		return fmt.Errorf("%s is past the limit of %d KiB: put the detail into a file of the repository", what, maxText>>10)
	}
	return nil
}
