// Package changes shows the work on threads' branches, and sends the caller's commands about it.
package changes

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/flow/branch"
	"agenticmail/internal/store"
	"agenticmail/internal/workspace"
)

// Change is an agent's work in a thread, as it was last reported.
type Change struct {
	Thread  int64    `json:"thread"`
	Account string   `json:"account"`
	Subject string   `json:"subject"`
	Repo    string   `json:"repo"`
	Base    string   `json:"base"`
	Branch  string   `json:"branch"`
	Commit  string   `json:"commit"`
	Files   []string `json:"files"`
	// Verified is null if no verification has run on Commit.
	Verified *bool             `json:"verified"`
	State    store.BranchState `json:"state"`
	// Unfinished lists the side branches that hold the edits of failed and cancelled turns.
	Unfinished []string  `json:"unfinished,omitempty"`
	ChangedAt  time.Time `json:"changedAt"`
	// Improvement is set if `improve` began the branch.
	Improvement *Improvement `json:"improvement,omitempty"`
}

func describe(tx *store.Tx, b store.Branch) Change {
	thread, _ := tx.Thread(b.Thread)
	c := Change{
		Thread: b.Thread, Account: b.Account, Subject: thread.Subject, Repo: b.Repo, Base: b.Base, Branch: b.Name, Commit: b.Commit,
		Files: append([]string{}, b.Files...), State: b.State, Unfinished: b.Aside, ChangedAt: b.ChangedAt,
		Improvement: describeImprovement(tx, b.Lane),
	}
	if v := b.Verified; v.Commit == b.Commit && !v.Refused {
		c.Verified = &v.Passed
	}
	return c
}

// Query picks the changes of one agent, or in one thread.
type Query struct {
	Account string `json:"account"`
	Thread  int64  `json:"thread"`
}

// List lists changes, the latest first.
func List(ctx context.Context, a *admin.Admin, in Query) ([]Change, error) {
	return admin.Read(ctx, a, func(tx *store.Tx) ([]Change, error) {
		search := store.ChangeSearch{Viewer: admin.CallerOf(ctx).Viewer(), Thread: in.Thread}
		if in.Account != "" {
			account, err := a.Office.Account(tx, in.Account)
			if err != nil {
				return nil, err
			}
			search.Account = account.Name
		}
		return admin.Each(tx.Changes(search), func(b store.Branch) Change { return describe(tx, b) }), nil
	})
}

// Page gives one page of the changes that the caller sees.
func Page(ctx context.Context, a *admin.Admin, at admin.Place) (admin.Page[Change], error) {
	return admin.Read(ctx, a, func(tx *store.Tx) (admin.Page[Change], error) {
		list := func(w store.Window) []store.Branch {
			return tx.Changes(store.ChangeSearch{Viewer: admin.CallerOf(ctx).Viewer(), Window: w})
		}
		return admin.Paged(at, admin.PageSize, list, func(b store.Branch) Change { return describe(tx, b) })
	})
}

// Ref picks a thread's branch. Account is needed where the thread has several.
type Ref struct {
	Thread  int64  `json:"thread"`
	Account string `json:"account,omitempty"`
}

func find(a *admin.Admin, tx *store.Tx, in Ref) (store.Branch, error) {
	if _, ok := tx.Thread(in.Thread); !ok {
		return store.Branch{}, admin.NotFound("there is no thread %d: `agenticmail changes` lists those with changes", in.Thread)
	}
	name, local := a.Office.Local(in.Account)
	if !local || name == "" {
		name = in.Account // no branch is an outside address's
	}
	found := tx.ThreadBranches(in.Thread, name)
	if changed := slices.DeleteFunc(slices.Clone(found), func(b store.Branch) bool { return b.State == "" }); len(changed) > 0 {
		found = changed
	}
	switch len(found) {
	case 0:
		return store.Branch{}, admin.NotFound("thread %d has no such branch: `agenticmail changes` lists the changes", in.Thread)
	case 1:
		return found[0], nil
	default:
		names := admin.Each(found, func(b store.Branch) string { return b.Account })
		return store.Branch{}, fmt.Errorf("several agents have a branch in thread %d: choose one with --account (%s)", in.Thread, strings.Join(names, ", "))
	}
}

// Diff is a change with its content.
type Diff struct {
	Change
	// From is the base's commit that the diffs start from.
	From  string           `json:"from"`
	Diffs []workspace.File `json:"diffs"`
	// Output is that of a verification which has failed.
	Output string `json:"output,omitempty"`
	// Command is the last one that was sent about the branch.
	Command Command `json:"command,omitzero"`
}

// Command is a command by mail, with its answer once it has one.
type Command struct {
	Name    string        `json:"name"`
	Outcome store.Outcome `json:"outcome"`
	Answer  string        `json:"answer,omitempty"`
}

// GetDiff reads a change from its repository. Merged and discarded work has no diffs.
func GetDiff(ctx context.Context, a *admin.Admin, in Ref) (Diff, error) {
	var b store.Branch
	var account store.Account
	diff, err := admin.Read(ctx, a, func(tx *store.Tx) (d Diff, err error) {
		if b, err = find(a, tx, in); err != nil {
			return d, err
		}
		account, _ = tx.Account(b.Account)
		if d = (Diff{Change: describe(tx, b), Diffs: []workspace.File{}}); b.Verified.Commit == b.Commit {
			d.Output = b.Verified.Output
		}
		if r, ok := tx.LastCommand(b.Account, b.Thread); ok && (r.Outcome() == store.StillOpen || !r.ClosedAt.Before(b.ChangedAt.Truncate(time.Millisecond))) {
			d.Command = Command{r.Command, r.Outcome(), branch.Verdict(tx.Text(r.Answer))}
		}
		if lane, _ := tx.Lane(b.Lane); lane.Node != "" && lane.Node != a.Config.Get().Node && b.State == store.BranchOpen {
			return d, fmt.Errorf("the repository is on the node %s: ask there, or reply /diff in the thread", lane.Node)
		}
		return d, nil
	})
	if err != nil || b.State != store.BranchOpen {
		return diff, err
	}
	change, err := branch.Compare(ctx, branch.Git(a.Config.Get(), a.Home), b, account)
	diff.From, diff.Diffs = change.From, append(diff.Diffs, change.Files...)
	return diff, err
}
