package team

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"agenticmail/hosts"
	"agenticmail/internal/settle"
	"agenticmail/internal/store"
)

// report is what the operator gets when a team has ended.
type report struct {
	store.Team
	Changes string
	Tasks   []store.TeamTask
	// Work and Reviews hold the final messages.
	Work, Reviews []result
	Check         *store.TeamCheck
	Usage         hosts.Usage
	// Incomplete holds the tasks that are done with no change, or with one that was lost.
	Incomplete []store.TeamTask
	// Trouble is what could not be cleared away.
	Trouble error
}

// end keeps unfinished work on branches, removes the worktrees and accounts,
// and reports. Nothing that goes wrong in git may keep the report from coming.
func (p pass) end(ctx context.Context) error {
	var lost error
	p.repo, lost = p.openRepo(ctx)
	trouble := lost
	remove := accountNames(p.Team)
	for _, task := range p.tasks {
		if !task.InHand() && task.Conflicted == "" {
			continue
		}
		unsaved := lost
		if lost == nil {
			unsaved = p.save(ctx, &task)
		}
		if unsaved != nil {
			trouble = errors.Join(trouble, fmt.Errorf("the work on task %d is left in %s: %w", task.Number, filepath.Join(p.Home.Team(p.Name), task.Member), unsaved))
			remove = slices.DeleteFunc(remove, func(name string) bool { return name == task.Member })
		}
		err := p.record(ctx, func(tx *store.Tx, _ *store.Team) error {
			failed := task.State == store.TaskFailed
			if unassign(tx, &task); failed {
				task.State = store.TaskFailed
			}
			tx.SaveTeamTask(&task)
			return nil
		})
		if err != nil {
			return err
		}
	}
	if lost != nil {
		return p.report(ctx, "", false, trouble)
	}
	for _, name := range remove {
		trouble = errors.Join(trouble, p.worktree(name).Remove(ctx))
	}
	_ = os.Remove(p.Home.Team(p.Name)) // it stays with whatever is left in it

	if p.Planning() {
		return p.report(ctx, "", false, trouble)
	}

	unpublished := p.repo.Publish(ctx, p.Branch(), p.Published, p.Tip)
	change, err := p.repo.Change(ctx, p.Base, p.Tip)
	return p.report(ctx, change.Stat(), unpublished == nil, errors.Join(trouble, unpublished, err))
}

// report removes the team's accounts and tells the operator how it has ended.
func (p pass) report(ctx context.Context, changes string, published bool, trouble error) error {
	return p.record(ctx, func(tx *store.Tx, t *store.Team) error {
		if published {
			t.Published = t.Tip
		}
		for _, a := range existingAccounts(tx, *t) {
			if err := settle.Dismiss(tx, p.Office, a.Name); err != nil {
				return err
			}
		}
		for _, a := range existingAccounts(tx, *t) {
			tx.DeleteAccount(a.Name)
		}
		template := "report"
		if t.Planning() {
			template = "report without work"
		}
		t.EndedAt, t.Report = tx.Now(), text(template, newReport(tx, *t, changes, trouble))
		slog.Info("team ended", "team", t.Name, "state", t.State)
		n := p.notice(tx, text("news", t), t.Report)
		n.Account = ownAccount(*t) // so that a reply finds the team
		return p.Office.Tell(tx, n)
	})
}

func newReport(tx *store.Tx, t store.Team, changes string, trouble error) report {
	r := report{Team: t, Changes: changes, Tasks: tx.TeamTasks(t.Name), Usage: tx.TeamUsage(t), Trouble: trouble}
	r.Work = results(tx, r.Tasks, func(task store.TeamTask) bool { return task.Duty == store.DutyWork })
	r.Reviews = results(tx, r.Tasks, func(task store.TeamTask) bool { return task.Duty == store.DutyReview })
	for _, done := range r.Work {
		if done.Merged == "" && t.State == store.TeamDone || len(done.Skipped) > 0 {
			r.Incomplete = append(r.Incomplete, done.TeamTask)
		}
	}
	if check, ok := currentCheck(t); ok {
		r.Check = &check
	}
	return r
}
