package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/sandbox"
	"agenticmail/internal/store"
	"agenticmail/internal/text/term"
	"agenticmail/internal/workspace"
)

func (p pass) publish(ctx context.Context) error {
	if err := p.repo.Publish(ctx, p.Branch(), p.Published, p.Tip); err != nil {
		return err
	}
	return p.record(ctx, func(_ *store.Tx, t *store.Team) error {
		t.Published, t.Reason = t.Tip, ""
		return nil
	})
}

// assign prepares a member's worktree and mails the task, or the conflict that it ran into.
func (p pass) assign(ctx context.Context, task store.TeamTask, member string) error {
	b := brief{Team: p.Team, Task: task, Roles: workerRoles(p.Team), Workers: len(withDuty(p.Team, store.DutyWork))}
	template := "conflict"
	if task.State != store.TaskConflicted {
		template, task.Base = string(task.Duty), p.Tip
		if err := p.setUpMember(ctx, member); err != nil {
			return err
		}
	}
	if err := p.worktree(member).Checkout(ctx, task.Base, cmp.Or(task.Conflicted, task.Base)); err != nil {
		return err
	}
	if err := p.makeFirstWorktrees(ctx); err != nil {
		return err
	}
	if task.Duty == store.DutyReview {
		change, err := p.repo.Change(ctx, p.Base, p.Tip)
		if err != nil {
			return err
		}
		b.Changes = change.Stat()
		b.Diff = change.Diff(maxDiff) // the summary names every file
	}
	return p.record(ctx, func(tx *store.Tx, t *store.Team) error {
		if err := makeAccounts(tx, p.Home, *t); err != nil {
			return err
		}
		b.Done = results(tx, p.tasks, func(other store.TeamTask) bool {
			return task.Duty == store.DutyReview && other.Duty == store.DutyWork || slices.Contains(task.Needs, other.Number)
		})
		d := email.Draft{
			To: post.Addresses(member), Text: text(template, b),
			Subject: email.WithoutCloser(fmt.Sprintf("Team %s, task %d: %s", t.Name, task.Number, Title(task.Text))),
		}
		if earlier, ok := tx.Request(task.Request); ok {
			m, _ := tx.Mail(earlier.Mail)
			d.InReplyTo, d.References = m.MessageID, m.References
		}
		receipt, err := p.Office.Send(tx, post.Sender{Account: ownAccount(*t)}, d, post.Terms{})
		if err != nil {
			return err
		}
		task.State, task.Member, task.Request = store.TaskRunning, member, receipt.Deliveries[0].Request
		tx.SaveTeamTask(&task)
		return nil
	})
}

// makeFirstWorktrees gives a worktree to the members who have had no task yet, since
// those at work may mail them.
func (p pass) makeFirstWorktrees(ctx context.Context) error {
	for _, m := range withAccounts(p.Team) {
		w := p.worktree(m.Name)
		if w.Exists() || slices.ContainsFunc(p.tasks, func(t store.TeamTask) bool { return t.Member == m.Name && t.Request != 0 }) {
			continue
		}
		if err := w.Checkout(ctx, p.Tip, p.Tip); err != nil {
			return err
		}
	}
	return nil
}

// collect takes in a task that its member has answered.
func (p pass) collect(ctx context.Context, task store.TeamTask) (err error) {
	tip := p.Tip
	if task.Duty == store.DutyWork {
		if tip, err = p.merge(ctx, &task); err != nil {
			return err
		}
		refused, err := store.Get(ctx, p.Store, func(tx *store.Tx) []string { return refusedSettings(tx, task) })
		if err != nil {
			return err
		}
		for _, path := range refused {
			noteSkipped(&task, path+": the member's sandbox makes this settings file read-only; change it yourself, or use a role with full access or on another host")
		}
	}
	return p.record(ctx, func(tx *store.Tx, t *store.Team) error {
		switch {
		case task.Duty == store.DutyPlan && len(p.in(store.TaskProposed)) == 0:
			unassign(tx, &task)
			countFailure(&task, "the lead did not call add_tasks, and said: "+Title(answerTo(tx, task)))
		case task.Duty == store.DutyPlan && t.Planning():
			task.State, task.Reason = store.TaskBlocked, ""
		case task.Duty == store.DutyPlan:
			acceptProposals(tx, *t)
		}
		if task.State == store.TaskRunning {
			task.State, task.Reason, task.Unmerged, task.Conflicted = store.TaskDone, "", "", ""
		}
		t.Tip = tip
		tx.SaveTeamTask(&task)
		return nil
	})
}

// merge gives the team's tip with a worker's changes on top, as one commit. If
// they cannot be merged, it gives the tip as it is and sends the task back.
func (p pass) merge(ctx context.Context, task *store.TeamTask) (tip string, err error) {
	snapshot, err := p.worktree(task.Member).Snapshot(ctx)
	if err != nil {
		return "", err
	}
	for _, skipped := range snapshot.Skipped {
		noteSkipped(task, skipped.String())
	}
	tree := snapshot.Tree
	if task.Conflicted != "" {
		if err := p.repo.CheckMarkers(ctx, tree, task.Base, task.Unmerged); errors.Is(err, workspace.ErrMarkers) {
			task.State, task.Conflicted = store.TaskConflicted, tree
			countFailure(task, err.Error())
			return p.Tip, nil
		} else if err != nil {
			return "", err
		}
	}
	message := p.message(task, "")
	if task.Base != p.Tip {
		own, err := p.repo.CommitTree(ctx, tree, task.Base, message)
		if err != nil {
			return "", err
		}
		var conflicts string
		if tree, conflicts, err = p.repo.MergeTrees(ctx, p.Tip, own); err != nil || conflicts != "" {
			task.State, task.Reason = store.TaskConflicted, clip(conflicts, maxReason)
			task.Base, task.Unmerged, task.Conflicted = p.Tip, own, tree
			return p.Tip, err
		}
	}
	if tip, err = p.repo.CommitTree(ctx, tree, p.Tip, message); tip != p.Tip {
		task.Merged = tip
	}
	return tip, err
}

// refusedSettings names the settings files that a host kept a task's last attempt from changing.
func refusedSettings(tx *store.Tx, task store.TeamTask) (paths []string) {
	request, _ := tx.Request(task.Request)
	for _, turn := range tx.TurnsFor(request) {
		for _, e := range tx.Events(turn.ID, 0) {
			paths = sandbox.AppendRefused(paths, e.Kind, e.Text)
		}
	}
	return paths
}

func noteSkipped(task *store.TeamTask, line string) {
	if line = term.Clean(line); len(task.Skipped) < maxSkipped && !slices.Contains(task.Skipped, line) {
		task.Skipped = append(task.Skipped, line)
	}
}

func (p pass) message(task *store.TeamTask, prefix string) workspace.Message {
	return workspace.Message{Author: task.Member, Email: p.Office.Address(task.Member), Text: prefix + text("commit", task)}
}

// requeue puts a task back whose request was given up.
func (p pass) requeue(ctx context.Context, task store.TeamTask) error {
	if err := p.save(ctx, &task); err != nil {
		return err
	}
	return p.record(ctx, func(tx *store.Tx, _ *store.Team) error {
		request, _ := tx.Request(task.Request)
		why := string(request.Outcome())
		if turns := tx.TurnsFor(request); len(turns) > 0 {
			why = cmp.Or(turns[len(turns)-1].Error, why)
		}
		unassign(tx, &task)
		countFailure(&task, task.Member+" did not finish: "+why)
		tx.SaveTeamTask(&task)
		return nil
	})
}

// save keeps what an unfinished attempt has changed on a side branch.
func (p pass) save(ctx context.Context, task *store.TeamTask) error {
	tree := task.Conflicted
	if w := p.worktree(task.Member); task.Duty == store.DutyWork && task.State == store.TaskRunning && w.Exists() {
		snapshot, err := w.Snapshot(ctx)
		if err != nil {
			return err
		}
		tree = snapshot.Tree
	}
	if tree == "" {
		return nil
	}
	saved, err := p.repo.Keep(ctx, fmt.Sprint(p.Branch(), ".task-", task.Number), tree, task.Base, p.message(task, "Unfinished: "))
	if err == nil {
		task.Saved = cmp.Or(saved, task.Saved)
	}
	return err
}

// unassign makes a task wait for a fresh attempt.
func unassign(tx *store.Tx, task *store.TeamTask) {
	tx.WithdrawProposals(*task)
	task.State, task.Unmerged, task.Conflicted = store.TaskQueued, "", ""
}

func countFailure(task *store.TeamTask, why string) {
	task.Reason = clip(why, maxReason)
	if task.Failures++; task.Failures >= maxFailures {
		task.State = store.TaskFailed
	}
}

func (p pass) openReview(tx *store.Tx, t *store.Team) error {
	for _, m := range withDuty(*t, store.DutyReview) {
		tx.SaveTeamTask(&store.TeamTask{
			Team: t.Name, Duty: store.DutyReview, Text: "Review the merged work", Round: t.Round, State: store.TaskQueued, Member: m.Name,
		})
	}
	return nil
}

// sendBack begins a round with the reviewers' tasks, or else with the failed verification.
func (p pass) sendBack(tx *store.Tx, t *store.Team) error {
	check, checked := currentCheck(*t)
	t.Round++
	if checked {
		tx.SaveTeamTask(ownTask(*t, text("repair", brief{Team: *t, Check: check})))
	}
	acceptProposals(tx, *t)
	return nil
}

func acceptProposals(tx *store.Tx, t store.Team) {
	for _, task := range tasksIn(tx.TeamTasks(t.Name), store.TaskProposed) {
		task.State, task.Round = store.TaskQueued, t.Round
		tx.SaveTeamTask(&task)
	}
}
