// Package purges holds the operations that delete mail for good.
package purges

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/flow/purge"
	"agenticmail/internal/store"
	"agenticmail/personas"
)

// finishTimeout is how long a purge waits for a CLI that is exiting, or for a worktree's removal.
const finishTimeout = 15 * time.Second

// Choice picks mail by exactly one of Thread, Account and OlderThan.
type Choice struct {
	Thread    int64             `json:"thread,omitempty"`
	Account   string            `json:"account,omitempty"`
	OlderThan personas.Duration `json:"olderThan,omitempty"`
	// AsOf, from a Summary, keeps a purge to the mail which that has shown.
	AsOf time.Time `json:"asOf,omitzero"`
}

// Summary is what a purge deletes.
type Summary struct {
	Threads int `json:"threads"`
	Mails   int `json:"mails"`
	Bytes   int `json:"bytes"`
	// Notes counts the entries of notebooks.
	Notes int `json:"notes"`
	// Subjects are those of the first threads.
	Subjects []string `json:"subjects"`
	// Agents start a new session.
	Agents []string `json:"agents"`
	// Branches have unmerged work, and stay in their repositories.
	Branches []string `json:"branches"`
	// Kept lists the threads that are left alone for their open work.
	Kept []int64   `json:"kept"`
	AsOf time.Time `json:"asOf"`
	// Left is what the daemon goes on to delete later.
	Left store.Leftovers `json:"left,omitzero"`
}

const maxSubjects = 10

// Check refuses a choice that picks in no way, or in several.
func (c Choice) Check() error {
	ways := slices.DeleteFunc([]bool{c.Thread != 0, c.Account != "", c.OlderThan != 0}, func(set bool) bool { return !set })
	if len(ways) != 1 || c.OlderThan < 0 {
		return errors.New("say what to delete by exactly one of a thread, an account and an age above zero")
	}
	return nil
}

// account names the one that is picked, if any is. An outside address picks none.
func (c Choice) account(a *admin.Admin) string {
	if name, local := a.Office.Local(strings.TrimSpace(c.Account)); local {
		return name
	}
	return ""
}

func (c Choice) plan(tx *store.Tx, a *admin.Admin) (p purge.Plan, err error) {
	switch err = c.Check(); {
	case err != nil:
		return p, err
	case c.OlderThan > 0:
		return purge.Older(tx, cmp.Or(c.AsOf, tx.Now()).Add(-time.Duration(c.OlderThan))), nil
	case c.Account != "":
		if name := c.account(a); name != "" { // the empty name would match all mail that no account has sent
			p = purge.Account(tx, name)
		}
		if len(p.Mails)+len(p.Kept) == 0 { // a removed account's mail can be purged too
			_, err = a.Office.Account(tx, c.Account)
		}
		return p, err
	}
	if _, ok := tx.Thread(c.Thread); !ok {
		return p, admin.NotFound("there is no thread %d", c.Thread)
	}
	if p = purge.Thread(tx, c.Thread); slices.Contains(p.Kept, c.Thread) {
		err = fmt.Errorf("thread %d has open work, so nothing is deleted: `agenticmail thread stop %[1]d` ends what runs, and `agenticmail approvals` lists what waits", c.Thread)
	}
	return p, err
}

func (c Choice) summarise(ctx context.Context, a *admin.Admin) (s Summary, mails []store.Purgeable, err error) {
	err = a.Store.Read(ctx, func(tx *store.Tx) error {
		p, err := c.plan(tx, a)
		if err != nil {
			return err
		}
		s = Summary{
			Threads: len(p.Threads), Mails: len(p.Mails), Agents: append([]string{}, p.Agents...), Kept: append([]int64{}, p.Kept...), AsOf: cmp.Or(c.AsOf, tx.Now()),
			Notes:    tx.EntriesToPurge(p.Threads, c.account(a)),
			Branches: admin.Each(p.Unmerged, func(b store.Branch) string { return b.Name + " in " + b.Repo }),
			Subjects: admin.Each(p.Threads[:min(len(p.Threads), maxSubjects)], func(id int64) string {
				thread, _ := tx.Thread(id)
				return thread.Subject
			}),
		}
		for _, m := range p.Mails {
			if s.Bytes += int(m.Size); m.StoredAt.After(s.AsOf) && !c.AsOf.IsZero() {
				return errors.New("more mail has come since you were asked, so nothing is deleted: look again")
			}
		}
		mails = p.Mails
		return nil
	})
	return s, mails, err
}

// Preview says what Purge would delete.
func Preview(ctx context.Context, a *admin.Admin, in Choice) (Summary, error) {
	s, _, err := in.summarise(ctx, a)
	return s, err
}

// Purge deletes mail for good, with its transcripts, its files and the sessions that hold it.
func Purge(ctx context.Context, a *admin.Admin, in Choice) (Summary, error) {
	s, mails, err := in.summarise(ctx, a)
	if err != nil {
		return s, err
	}
	// A caller who gives up waiting does not leave it half marked.
	err = a.Purger.Mark(context.WithoutCancel(ctx), mails)
	if err == nil && in.Account != "" {
		err = a.Store.Apply(context.WithoutCancel(ctx), func(tx *store.Tx) { tx.PurgeNotebooks(in.account(a)) })
	}
	if err == nil {
		s.Left, err = finish(ctx, a)
	}
	return s, err
}

// DeleteAgent removes an account and purges its mail. What is in a thread with
// open work goes when that has ended, and the mail that tells its askers of the removal stays.
func DeleteAgent(ctx context.Context, a *admin.Admin, in admin.Named) (store.Leftovers, error) {
	mails, err := store.Get(ctx, a.Store, func(tx *store.Tx) []store.Purgeable { return tx.PurgeableOf(in.Name) })
	if err == nil {
		_, err = accounts.Remove(ctx, a, in)
	}
	if err == nil {
		err = a.Purger.Mark(context.WithoutCancel(ctx), mails)
	}
	if err != nil {
		return store.Leftovers{}, err
	}
	return finish(ctx, a)
}

func finish(ctx context.Context, a *admin.Admin) (store.Leftovers, error) {
	left, err := a.Purger.Finish(ctx, finishTimeout)
	if err != nil {
		err = fmt.Errorf("not all is deleted yet, and the daemon keeps trying: %w", err)
	}
	return left, err
}
