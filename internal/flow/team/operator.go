package team

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"agenticmail/internal/config"
	"agenticmail/internal/flow/branch"
	"agenticmail/internal/home"
	"agenticmail/internal/post"
	"agenticmail/internal/settle"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

// A team's name has no dot, so its accounts and branches cannot be another team's.
var teamName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,31}$`)

// CheckName says why a team cannot have a name, which is in lower case.
func CheckName(name string) error {
	if !teamName.MatchString(name) {
		return fmt.Errorf("%q is not a valid name for a team; use 1 to 32 letters, digits, hyphens and underscores, such as fix-login", name)
	}
	return nil
}

// Start checks a new team against its repository and stores it, with its
// accounts and first tasks. Without tasks, its lead plans them. Without a base
// branch, it starts from the commit that is checked out. The reconciler does
// all the rest, so a refusal leaves nothing behind.
func Start(ctx context.Context, s *store.Store, cfg *config.Config, dir home.Dir, t store.Team, base string, tasks []string) error {
	if err := checkBrief(t, tasks); err != nil {
		return err
	}
	repo, err := branch.Git(cfg, dir).Find(ctx, t.Repo)
	if err != nil {
		return err
	}
	if t.GitDir = repo.GitDir; base == "" {
		t.Base, err = repo.Head(ctx)
	} else {
		_, t.Base, err = repo.Base(ctx, base)
	}
	if err != nil {
		return err
	}
	taken := repo.CheckFree(ctx, t.Branch())
	return s.Write(ctx, func(tx *store.Tx) error {
		if old, ok := tx.Team(t.Name); ok && !old.Ended() {
			return fmt.Errorf("the team %[1]s is at work: choose another name, or end it with `agenticmail team shutdown %[1]s`", t.Name)
		}
		if taken != nil {
			return taken
		}
		t.Node, t.Tip, t.AskedAt, t.State, t.LastRound, t.StartedAt = cfg.Node, t.Base, t.Base, store.TeamRunning, t.Rounds, tx.Now()
		tx.DeleteTeam(t.Name)
		tx.SaveTeam(&t)
		for _, text := range tasks {
			tx.SaveTeamTask(ownTask(t, text))
		}
		if len(tasks) == 0 {
			tx.SaveTeamTask(&store.TeamTask{Team: t.Name, Duty: store.DutyPlan, Text: "Split the goal into tasks", State: store.TaskQueued})
		}
		return makeAccounts(tx, dir, t)
	})
}

func checkBrief(t store.Team, tasks []string) error {
	switch {
	case len(withDuty(t, store.DutyWork)) == 0:
		return errors.New("no member of the team may change files: add one, such as 1:executor")
	case len(withDuty(t, store.DutyPlan)) > 1:
		return errors.New("a team has one lead at most")
	case t.Plan != nil && len(tasks) > 0:
		return errors.New("--plan asks you about the lead's plan, and with --task there is none: leave one of them out")
	case len(tasks) > maxTasksAtOnce:
		return fmt.Errorf("%d tasks are past the limit of %d: join some", len(tasks), maxTasksAtOnce)
	case t.Rounds < 0:
		return errors.New("the number of rounds cannot be negative")
	case t.SandboxVerify && t.Verify == "":
		return errors.New("there is no command to run in the sandbox: give one with --verify")
	case t.VerifyTimeout <= 0:
		return errors.New("the verification's timeout must be positive, such as 10m")
	}
	for i, text := range tasks {
		if err := checkText(fmt.Sprint("task ", i+1), text); err != nil {
			return err
		}
	}
	return checkText("the goal", t.Goal)
}

// Shutdown stops a running team. Unless forced, it refuses while tasks run.
func Shutdown(tx *store.Tx, o *post.Office, t store.Team, force bool) error {
	if t.State != store.TeamRunning {
		return nil
	}
	var running []string
	for _, task := range tx.TeamTasks(t.Name) {
		if task.InHand() {
			running = append(running, fmt.Sprintf("task %d (%s)", task.Number, task.Member))
		}
	}
	if len(running) > 0 && !force {
		return fmt.Errorf("the team is still running %s: wait, or end it with `agenticmail team shutdown %s --force`", strings.Join(running, ", "), t.Name)
	}
	return halt(tx, o, &t, store.TeamStopped, "the operator shut it down")
}

// halt takes a team out of work. The reconciler ends it once its processes have gone.
func halt(tx *store.Tx, o *post.Office, t *store.Team, state store.TeamState, reason string) error {
	t.State, t.Reason = state, reason
	tx.SaveTeam(t)
	if d, open := OpenPlan(tx, *t); open {
		work.Decide(tx, d, store.Withdrawn, "the team has ended")
	}
	for _, a := range existingAccounts(tx, *t) {
		a.Stopped = true
		tx.SaveAccount(&a)
		if err := settle.Dismiss(tx, o, a.Name); err != nil {
			return err
		}
	}
	return nil
}
