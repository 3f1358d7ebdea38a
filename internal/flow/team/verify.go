package team

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"agenticmail/hosts"
	"agenticmail/internal/sandbox"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/wait"
)

// Verifying gives the commit whose verification is a team's present step, if any is.
func Verifying(tx *store.Tx, t store.Team) string {
	if t.State != store.TeamRunning || t.Verify == "" {
		return ""
	}
	return map[action]string{verify: t.Tip, verifyBase: t.Base}[decide(load(tx, t.Name)).action]
}

// verify checks the merged work.
func (p pass) verify(ctx context.Context) error {
	check, err := p.check(ctx, p.Tip)
	if err != nil {
		return err
	}
	return p.record(ctx, func(_ *store.Tx, t *store.Team) error {
		t.Checks = append(t.Checks, check)
		return nil
	})
}

// verifyBase finds out whether the verification failed before the team's work too.
func (p pass) verifyBase(ctx context.Context) (err error) {
	check, _ := currentCheck(p.Team) // it has just failed
	if check.Commit != p.Base {
		if check, err = p.check(ctx, p.Base); err != nil {
			return err
		}
	}
	return p.record(ctx, func(_ *store.Tx, t *store.Team) error {
		t.BaseCheck = &check
		return nil
	})
}

// check runs the set-up and the verification on a fresh checkout of a commit.
func (p pass) check(ctx context.Context, commit string) (check store.TeamCheck, err error) {
	account, worker := ownAccount(p.Team), verifyingWorker(p.Team)
	w := p.worktree(account)
	if err := w.Remove(ctx); err != nil {
		return check, err
	}
	if err := w.Checkout(ctx, commit, commit); err != nil {
		return check, err
	}
	ctx, stop := p.whileRunning(ctx)
	defer stop()
	var result sandbox.Result
	if p.Setup != "" {
		if result, err = p.runAs(ctx, worker, account, p.Setup); err != nil || !result.Passed() {
			check = p.checkOf(commit, result)
			check.Result = "its set-up ended with: " + check.Result
			return check, err
		}
	}
	if p.SandboxVerify {
		result, err = p.runAs(ctx, worker, account, p.Verify)
	} else {
		result, err = p.machine().RunUnconfined(ctx, w.Dir(), p.command(account, p.Verify))
	}
	return p.checkOf(commit, result), err
}

// verifyingWorker is the one in whose sandbox the merged work runs. That work
// is every worker's, so it gets full access only if they all have it.
func verifyingWorker(t store.Team) store.TeamMember {
	workers := withDuty(t, store.DutyWork)
	return workers[max(0, slices.IndexFunc(workers, func(m store.TeamMember) bool { return m.Persona.Access != hosts.Full }))]
}

func (p pass) checkOf(commit string, r sandbox.Result) store.TeamCheck {
	check := store.TeamCheck{Round: p.Round, Commit: commit, Passed: r.Passed(), Result: fmt.Sprint("exit status ", r.Code), Output: r.Output}
	if r.Stopped {
		check.Result = "timed out after " + p.VerifyTimeout.String()
	}
	return check
}

// setUpMember runs the set-up in a member's worktree, once. A member who cannot write has no use for it.
func (p pass) setUpMember(ctx context.Context, name string) error {
	w := p.worktree(name)
	member := p.Members[slices.IndexFunc(p.Members, func(m store.TeamMember) bool { return m.Name == name })]
	if p.Setup == "" || member.Persona.Access == hosts.ReadOnly || !w.NeedsSetup() {
		return nil
	}
	if err := w.Checkout(ctx, p.Tip, p.Tip); err != nil {
		return err
	}
	running, stop := p.whileRunning(ctx)
	defer stop()
	result, err := p.runAs(running, member, name, p.Setup)
	if err != nil {
		return err
	}
	if !result.Passed() {
		return errors.New(text("setup failed", p.checkOf(p.Tip, result)))
	}
	return w.FinishSetup(ctx)
}

// whileRunning gives a context that ends when the operator shuts the team down.
func (p pass) whileRunning(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := context.WithCancel(ctx)
	go func() {
		halted := func(tx *store.Tx) bool {
			t, ok := tx.Team(p.Name)
			return !ok || t.State != store.TeamRunning
		}
		if p.Store.Await(ctx, halted, store.Teams) == nil {
			stop()
		}
	}()
	return ctx, stop
}

// runAs runs a command in an account's worktree, with a member's sandbox. It
// waits for as long as the member's host has not passed its check.
func (p pass) runAs(ctx context.Context, m store.TeamMember, account, script string) (sandbox.Result, error) {
	w := p.worktree(account)
	spec := sandbox.Spec{Account: m.Name, Host: m.Host, Persona: m.Persona, Temporary: true, Workspace: w.Dir(), Repository: w.GitDirs()}
	for {
		result, err := p.machine().Run(ctx, spec, p.command(account, script))
		if failure, ok := errors.AsType[*hosts.Failure](err); !ok || failure.Kind != hosts.Unconfined {
			return result, err
		}
		if !wait.Sleep(ctx, retryPause) {
			return result, ctx.Err()
		}
	}
}

func (p pass) machine() sandbox.Machine { return sandbox.On(p.Home, p.Config.Get(), p.Hosts) }

// command is a script that is to run in an account's worktree.
func (p pass) command(account, script string) sandbox.Command {
	return sandbox.Command{Script: script, Timeout: p.VerifyTimeout, Leash: hosts.Leash{Lock: p.Home.LaneLock(account)}}
}
