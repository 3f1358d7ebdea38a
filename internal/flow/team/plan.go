package team

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

const (
	// maxPlan bounds the tasks of a plan that needs a yes, since its question shows them whole.
	maxPlan   = 64 << 10
	maxChange = 8 << 10
	// maxChanges also ends the exchange with a responder that does not mark its mail.
	maxChanges = 10
)

// Plans gives what the answers to a plan do.
func Plans() post.Plans { return post.Plans{Decided: decided, Revised: revised, Stopped: stopped} }

// OpenPlan finds the decision that waits on a team's plan.
func OpenPlan(tx *store.Tx, t store.Team) (store.Decision, bool) {
	if !t.Planning() {
		return store.Decision{}, false
	}
	return tx.OpenPlan(withDuty(t, store.DutyPlan)[0].Name)
}

// planTask is the task of a team's lead, which each revision of the plan runs again.
func planTask(tx *store.Tx, t store.Team) store.TeamTask { return tx.TeamTasks(t.Name)[0] }

func checkLength(proposals []Proposal) error {
	length := 0
	for _, p := range proposals {
		length += len(p.Text) + len(p.Check)
	}
	if length > maxPlan {
		return fmt.Errorf("the operator has to read the whole plan, so its limit is %d KiB: shorten the tasks", maxPlan>>10)
	}
	return nil
}

// question is what the decision on a plan shows.
type question struct {
	store.Team
	// Number is 1 for the first plan, and rises with each change.
	Number int
	Tasks  []store.TeamTask
	// Unchanged is set if the lead was asked for a change, and made none to the tasks.
	Unchanged bool
	Answer    string
	Reviewed  bool
}

// ask puts a plan that has been made to the operator.
func (p pass) ask(tx *store.Tx, t *store.Team) error {
	if err := makeAccounts(tx, p.Home, *t); err != nil {
		return err
	}
	plan := planTask(tx, *t)
	request, _ := tx.Request(plan.Request)
	q := question{
		Team: *t, Number: len(t.Plan.Changes) + 1, Tasks: tasksIn(tx.TeamTasks(t.Name), store.TaskProposed),
		Answer: clip(answerTo(tx, plan), maxAnswer), Reviewed: len(withDuty(*t, store.DutyReview)) > 0,
	}
	q.Unchanged = len(q.Tasks) > 0 && q.Tasks[0].AddedIn < firstTurnID(tx, request)
	t.Plan.Shown = text("planned tasks", q.Tasks)
	return p.Office.AskAboutPlan(tx, store.Decision{
		Account: plan.Member, Thread: request.Thread, Mail: request.Mail, Summary: text("plan summary", q), Detail: text("plan detail", q),
	})
}

func firstTurnID(tx *store.Tx, r store.Request) int64 {
	for _, turn := range tx.TurnsFor(r) {
		return turn.ID
	}
	return 0
}

// decided starts a plan's tasks, or ends its team. A team that ends withdraws its decision, so this one is running.
func decided(tx *store.Tx, o *post.Office, d store.Decision) error {
	t, _ := teamOf(tx, d.Account, d.OpenedAt)
	if d.State != store.Approved {
		return halt(tx, o, &t, store.TeamStopped, "its plan was "+d.Outcome)
	}
	plan := planTask(tx, t)
	plan.State, t.Plan.Approved, t.Plan.Shown = store.TaskDone, true, ""
	tx.SaveTeamTask(&plan)
	tx.SaveTeam(&t)
	acceptProposals(tx, t)
	return nil
}

func revised(tx *store.Tx, d store.Decision, change string) error {
	t, _ := teamOf(tx, d.Account, d.OpenedAt)
	if err := sendPlanBack(tx, &t, change); err != nil {
		return err
	}
	tx.SaveTeam(&t)
	return nil
}

// sendPlanBack queues the lead's task again, with a change. Its tasks stand until it proposes others.
func sendPlanBack(tx *store.Tx, t *store.Team, change string) error {
	switch change = strings.TrimSpace(change); {
	case change == "":
		return errors.New("the change is empty: say what the lead should change")
	case len(change) > maxChange:
		return fmt.Errorf("the change is past the limit of %d KiB: shorten it", maxChange>>10)
	case len(t.Plan.Changes) >= maxChanges:
		return fmt.Errorf("the plan has been revised %d times, which is the limit: approve it, or deny it and start a team with a goal that says what you want", maxChanges)
	}
	named, words := map[int]string{}, email.Words(change)
	for _, task := range tasksIn(tx.TeamTasks(t.Name), store.TaskProposed) {
		if slices.Contains(words, strconv.Itoa(task.Number)) {
			named[task.Number] = Title(task.Text)
		}
	}
	t.Plan.Changes = append(t.Plan.Changes, store.PlanChange{Text: change, Tasks: named})
	plan := planTask(tx, *t)
	plan.State, plan.Failures, plan.Reason = store.TaskQueued, 0, ""
	tx.SaveTeamTask(&plan)
	return nil
}

// stopped ends the team that asked about a plan, whatever it is doing by now.
func stopped(tx *store.Tx, o *post.Office, d store.Decision, by string) (string, error) {
	switch t, ok := teamOf(tx, d.Account, d.OpenedAt); {
	case !ok:
		return text("team gone", t.Name), nil
	case t.State != store.TeamRunning:
		return text("ended before", t), nil
	default:
		return text("stopped", t), halt(tx, o, &t, store.TeamStopped, by+" stopped it")
	}
}

// Act is what a command by mail does.
type Act = func(*store.Tx, *post.Office, store.Request) error

// StopPlanOr gives the command /stop. An admin's, to a lead whose plan has had
// no yes, ends the team, which would otherwise ask again. Any other is left to stop.
func StopPlanOr(stop Act) Act {
	return func(tx *store.Tx, o *post.Office, command store.Request) error {
		t, ok := teamOf(tx, command.Account, tx.Now())
		if !ok || !t.Planning() || t.State != store.TeamRunning || planTask(tx, t).Member != command.Account || !o.ForAdmin(command) {
			return stop(tx, o, command)
		}
		if err := o.Answer(tx, command, store.Answered, text("stopped", t)); err != nil {
			return err
		}
		return halt(tx, o, &t, store.TeamStopped, post.By(command.BegunBy())+" stopped it")
	}
}
