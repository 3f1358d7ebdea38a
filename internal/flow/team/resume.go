package team

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"agenticmail/internal/store"
)

// maxRecalled bounds the earlier tasks whose results a further task is told.
const maxRecalled = 10

// Resume sets a team that has ended to work again, with fresh attempts and
// rounds, and with a further task if one is given. Without one, a team that is
// still running needs nothing. If its plan has had no yes, that is asked for
// again, and the further task is a change to the plan.
func Resume(tx *store.Tx, t store.Team, further string) error {
	further = strings.TrimSpace(further)
	switch {
	case t.State == store.TeamRunning && further == "":
		return nil
	case t.State == store.TeamRunning:
		return fmt.Errorf("the team %s is at work, and takes a further task only once it has reported: give it again then", t.Name)
	case !t.Ended():
		return fmt.Errorf("the team %s is still ending: try again in a moment", t.Name)
	case t.State == store.TeamDone && further == "":
		return fmt.Errorf("the team %s is done, and its work is on the branch %s: say what more it should do, in a reply to its report or with --task", t.Name, t.Branch())
	}
	if further != "" && t.Planning() {
		if err := sendPlanBack(tx, &t, further); err != nil {
			return err
		}
		further = ""
	} else if further != "" {
		if err := checkText("the task", further); err != nil {
			return err
		}
	}
	if check, ok := currentCheck(t); ok && !check.Passed {
		// What made it fail may have been fixed outside the repository.
		t.Checks = t.Checks[:len(t.Checks)-1]
	}
	var earlier []int
	for _, task := range tx.TeamTasks(t.Name) {
		if task.State == store.TaskFailed || task.State == store.TaskQueued {
			task.State, task.Failures = store.TaskQueued, 0
			tx.SaveTeamTask(&task)
		}
		if task.Duty == store.DutyWork && task.State != store.TaskProposed {
			earlier = append(earlier, task.Number)
		}
	}
	if further != "" {
		t.Round, t.AskedAt = t.Round+1, t.Tip
		task := ownTask(t, further)
		task.Needs = earlier[max(0, len(earlier)-maxRecalled):]
		tx.SaveTeamTask(task)
	}
	t.State, t.Resuming, t.Reason, t.Report, t.EndedAt, t.BaseCheck = store.TeamRunning, true, "", "", time.Time{}, nil
	t.LastRound = t.Round + t.Rounds
	tx.SaveTeam(&t)
	return nil
}

// resume makes a resumed team go on from its branch as that now stands.
func (p pass) resume(ctx context.Context) error {
	current, err := p.repo.Branch(ctx, p.Branch())
	if err != nil {
		return err
	}
	return p.record(ctx, func(tx *store.Tx, t *store.Team) error {
		switch {
		case t.Planning():
		case current == "":
			t.Published = ""
		case current != t.Tip && t.Tip == t.Published:
			// The operator's own commits are reviewed and verified like any others.
			if len(p.in(store.TaskQueued)) > 0 && t.AskedAt == t.Tip {
				t.AskedAt = current
			}
			t.Tip, t.Published, t.Round = current, current, t.Round+1
		}
		if t.Tip == t.AskedAt && len(p.in(store.TaskQueued)) == 0 && !t.Planning() {
			t.Round++
			p.requeueUnchanged(tx)
		}
		t.Resuming, t.LastRound = false, t.Round+t.Rounds
		return makeAccounts(tx, p.Home, *t)
	})
}

// requeueUnchanged gives the tasks another attempt that have ended without a change since the last one that made any.
func (p pass) requeueUnchanged(tx *store.Tx) {
	for _, task := range slices.Backward(p.in(store.TaskDone)) {
		if task.Merged != "" {
			return
		}
		if task.Duty == store.DutyWork {
			task.State, task.Reason, task.Skipped = store.TaskQueued, "it changed no file", nil
			tx.SaveTeamTask(&task)
		}
	}
}
