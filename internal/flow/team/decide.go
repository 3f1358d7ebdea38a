package team

import (
	"fmt"
	"slices"

	"agenticmail/internal/store"
)

// maxFailures is how many attempts at a task may come to nothing.
const maxFailures = 3

// state is all that decides a team's next step.
type state struct {
	store.Team
	tasks []store.TeamTask
	// busy holds the members with a live process or an open request.
	busy map[string]bool
	// outcomes holds those of the running tasks' requests, by task.
	outcomes map[int]store.Outcome
	// asked is set while a decision on the plan is open.
	asked bool
}

type action string

const (
	idle       action = ""
	resume     action = "resume"
	publish    action = "publish"
	assign     action = "assign"
	collect    action = "collect"
	requeue    action = "requeue"
	ask        action = "ask about the plan"
	openReview action = "open review"
	verify     action = "verify"
	verifyBase action = "verify the base"
	sendBack   action = "send back"
	succeed    action = "succeed"
	fail       action = "fail"
	end        action = "end"
)

// step is an action, with the task, the member or the reason that it needs.
type step struct {
	action action
	task   store.TeamTask
	member string
	reason string
}

// decide chooses a team's next step.
func decide(s state) step {
	switch {
	case s.State != store.TeamRunning && len(s.busy) > 0:
		return step{action: idle}
	case s.State != store.TeamRunning:
		return step{action: end}
	case s.Resuming:
		return step{action: resume}
	case s.Tip != s.Published && !s.Planning():
		return step{action: publish}
	case s.asked:
		return step{action: idle}
	case len(s.in(store.TaskBlocked)) > 0:
		return step{action: ask}
	}
	for _, task := range s.tasks {
		switch outcome := s.outcomes[task.Number]; {
		case !task.InHand(), s.busy[task.Member]:
		case task.State == store.TaskConflicted:
			return step{action: assign, task: task, member: task.Member}
		case outcome.Succeeded():
			return step{action: collect, task: task}
		case outcome != store.StillOpen:
			return step{action: requeue, task: task}
		}
	}
	// After a failure nothing new begins, but what is under way may finish.
	failed := s.in(store.TaskFailed)
	for _, task := range s.in(store.TaskQueued) {
		if member := s.memberFor(task); len(failed) == 0 && member != "" && len(Awaited(task, s.tasks)) == 0 {
			return step{action: assign, task: task, member: member}
		}
	}
	switch {
	case slices.ContainsFunc(s.tasks, store.TeamTask.InHand):
		return step{action: idle}
	case len(failed) > 0:
		return step{action: fail, reason: fmt.Sprintf("task %d failed %d times: %s", failed[0].Number, failed[0].Failures, failed[0].Reason)}
	case len(s.in(store.TaskQueued)) > 0:
		return step{action: idle}
	}
	return s.judge()
}

// judge decides what follows once every task is done.
func (s state) judge() step {
	reviewed := slices.ContainsFunc(s.tasks, func(t store.TeamTask) bool { return t.Duty == store.DutyReview && t.Round == s.Round })
	check, checked := currentCheck(s.Team)
	var objection string
	switch {
	case len(s.in(store.TaskProposed)) > 0:
		objection = "the review asks for changes"
	case !reviewed && len(withDuty(s.Team, store.DutyReview)) > 0:
		return step{action: openReview}
	case s.Verify != "" && !checked:
		return step{action: verify}
	case s.Verify != "" && !check.Passed && s.BaseCheck == nil:
		return step{action: verifyBase}
	case s.Verify != "" && !check.Passed:
		objection = "the verification failed (" + check.Result + ")"
		if !s.BaseCheck.Passed {
			objection += ", as it already does on the base"
		}
	case s.Tip == s.AskedAt:
		return step{action: fail, reason: "no file was changed, so the work is not done"}
	default:
		return step{action: succeed}
	}
	if s.Round >= s.LastRound {
		return step{action: fail, reason: objection + ", and no round is left"}
	}
	return step{action: sendBack}
}

func (s state) in(wanted store.TaskState) []store.TeamTask { return tasksIn(s.tasks, wanted) }

func tasksIn(tasks []store.TeamTask, wanted store.TaskState) []store.TeamTask {
	return slices.DeleteFunc(slices.Clone(tasks), func(t store.TeamTask) bool { return t.State != wanted })
}

// Awaited gives the numbers of the tasks that one needs and that are not done.
func Awaited(task store.TeamTask, all []store.TeamTask) (numbers []int) {
	for _, other := range all {
		if other.State != store.TaskDone && slices.Contains(task.Needs, other.Number) {
			numbers = append(numbers, other.Number)
		}
	}
	return numbers
}

// memberFor names a free member who may take a task, if there is one. After a
// failed attempt it prefers another than the last.
func (s state) memberFor(task store.TeamTask) (name string) {
	for _, m := range withDuty(s.Team, task.Duty) {
		occupied := s.busy[m.Name] || slices.ContainsFunc(s.tasks, func(t store.TeamTask) bool { return t.InHand() && t.Member == m.Name })
		fit := (task.Role == "" || task.Role == m.Persona.Role) && (task.Duty != store.DutyReview || task.Member == m.Name)
		if fit && !occupied && (name == "" || name == task.Member) {
			name = m.Name
		}
	}
	return name
}

// currentCheck gives the verification of the present round, if it has run.
func currentCheck(t store.Team) (store.TeamCheck, bool) {
	if n := len(t.Checks); n > 0 && t.Checks[n-1].Round == t.Round {
		return t.Checks[n-1], true
	}
	return store.TeamCheck{}, false
}
