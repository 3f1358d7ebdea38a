package branch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/sandbox"
	"agenticmail/internal/store"
)

// setUp runs the set-up command in a worktree that has not had it. All that it
// leaves is taken as supplied, so it waits while there are edits that are not committed.
func (t *Turn) setUp(ctx context.Context) error {
	command, stage := t.Account.Persona.Setup, t.branch.Progress.Stage
	if command == "" || !t.tree.NeedsSetup() || t.branch.Request != 0 && stage != store.Merging && stage != store.BetweenAttempts {
		return nil
	}
	if err := t.expectLeftovers(); err != nil {
		return err
	}
	run, err := t.run(ctx, command)
	switch {
	case err != nil:
		return err
	case !run.Passed:
		return errors.New(text("setup failed", run))
	}
	return inOrder(ctx, t.tree.FinishSetup, t.dropLeftovers)
}

// verification gives the branch's, if it is of the current commit and command.
func (t *Turn) verification() (store.Verification, bool) {
	v := t.branch.Verified
	return v, v.Commit == t.head && v.Command == t.Account.Persona.Verify && v.Command != ""
}

// version is the current commit, with its verification if it has one.
func (t *Turn) version() store.Version {
	if v, current := t.verification(); current {
		v.Output = shortOutput(v.Output)
		return store.Version{Commit: t.head, Verified: v}
	}
	return store.Version{Commit: t.head}
}

// failed reports whether the current commit has failed its verification.
func (t *Turn) failed() bool {
	v, current := t.verification()
	return current && !v.Passed
}

// verify runs the account's command on the current commit, unless that has passed it.
func (t *Turn) verify(ctx context.Context) error {
	if v, current := t.verification(); t.Account.Persona.Verify == "" || current && v.Passed {
		return nil
	}
	if err := t.expectLeftovers(); err != nil {
		return err
	}
	run, err := t.run(ctx, t.Account.Persona.Verify)
	if err != nil {
		return err
	}
	if run.Commit = t.head; run.Passed {
		run.Output = ""
	}
	t.branch.Verified = run
	return t.dropLeftovers(ctx)
}

// verifyBase runs the command on the commit that the work starts from, once. It
// uses the same worktree, which has what the set-up command supplied.
func (t *Turn) verifyBase(ctx context.Context) error {
	b, command := &t.branch, t.Account.Persona.Verify
	change, err := t.repo.Change(ctx, t.base, t.head)
	if err != nil || b.OnBase.Commit == change.From && b.OnBase.Command == command {
		return err
	}
	if err := t.expectLeftovers(); err != nil {
		return err
	}
	if err := t.tree.Checkout(ctx, t.head, change.From); err != nil {
		return err
	}
	t.Log(hosts.Event{Kind: hosts.Warning, Text: "verification failed; trying it on " + b.Base + " too"})
	run, err := t.run(ctx, command)
	if err != nil {
		return err
	}
	b.OnBase, b.OnBase.Commit, b.OnBase.Output = run, change.From, ""
	return t.dropLeftovers(ctx)
}

// expectLeftovers stores that whatever is uncommitted from now on is not the agent's work.
func (t *Turn) expectLeftovers() error {
	t.branch.DropUncommitted = true
	return t.save()
}

// dropLeftovers restores the worktree, if expectLeftovers has been called.
func (t *Turn) dropLeftovers(ctx context.Context) error {
	if !t.branch.DropUncommitted {
		return nil
	}
	if err := t.tree.Restore(ctx); err != nil {
		return err
	}
	t.branch.DropUncommitted = false
	return t.save()
}

// run runs one of the account's commands in its sandbox, for as long as a turn may take.
func (t *Turn) run(ctx context.Context, command string) (store.Verification, error) {
	a, timeout := t.Account, t.Config.Timeout(t.Account.Persona)
	spec := sandbox.Spec{
		Account: a.Name, Host: a.Host, Persona: a.Persona, Temporary: a.Temporary,
		Workspace: t.Home.Worktree(t.branch.Lane), Repository: t.tree.GitDirs(), Grant: t.Grant,
	}
	if spec.Persona.Access == hosts.ReadOnly {
		spec.Persona.Access = hosts.WorkspaceWrite // a reviewer's worktree needs its packages too
	}
	t.Log(hosts.Event{Kind: hosts.Command, Text: command})
	result, err := t.Sandbox.Run(ctx, spec, sandbox.Command{Script: command, Timeout: time.Duration(timeout), Leash: t.Leash()})
	v := store.Verification{Command: command, Passed: result.Passed(), Output: result.Output}
	switch {
	case errors.Is(err, hosts.ErrNoSandbox):
		v.Passed, v.Refused, v.Ending, v.Output = false, true, "was not run", err.Error()
	case err != nil, ctx.Err() != nil:
		return v, cmp.Or(err, ctx.Err())
	case result.TimedOut:
		v.Ending = "timed out after " + timeout.String()
	case result.Stopped:
		return v, errLaneLost
	case !v.Passed:
		// That is no fault of the work's, so no round is spent on it.
		if err := t.tree.CheckSpace(); err != nil {
			return v, err
		}
		v.Ending = fmt.Sprint("ended with exit status ", result.Code)
	}
	if v.Passed {
		t.Log(hosts.Event{Kind: hosts.Output, Text: v.Output})
	} else {
		t.Log(hosts.Event{Kind: hosts.Trouble, Text: v.Ending + "\n" + v.Output})
	}
	return v, nil
}
