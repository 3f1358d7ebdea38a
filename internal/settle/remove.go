package settle

import (
	"context"

	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

// What one write takes on when an account is removed, so that other mail gets its turn.
const (
	requestsPerWrite = 50
	mailsPerWrite    = 1000
)

// Remove deletes an account, in as many writes as its mail takes. Each asker who
// waits for it gets one mail. If that is cut short, the account is left stopped.
func Remove(ctx context.Context, s *store.Store, o *post.Office, name string) error {
	d := newDismissal(o, name)
	for removed := false; !removed; {
		err := s.Write(ctx, func(tx *store.Tx) error {
			account, err := o.Account(tx, name)
			if err != nil {
				return err
			}
			if !account.Stopped {
				account.Stopped = true
				tx.SaveAccount(&account)
			}
			if more, err := d.step(tx); more || err != nil {
				return err
			}
			if removed = !tx.DeleteSomeMail(name, mailsPerWrite); removed {
				tx.DeleteAccount(name)
				if account.IsPerson() {
					tx.ForgetPerson(name)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Dismiss gives up all that an account was asked, in one write. It is for an
// account that can have few requests, such as a team's member.
func Dismiss(tx *store.Tx, o *post.Office, account string) error {
	for d := newDismissal(o, account); ; {
		if more, err := d.step(tx); !more || err != nil {
			return err
		}
	}
}

// dismissal gives up an account's requests.
type dismissal struct {
	office  *post.Office
	account string
	// told holds the mail that each asker got.
	told map[asker]int64
}

// asker is whoever waits. An agent waits once for each request of its own.
type asker struct {
	address string
	parent  int64
	// owed tells an answer from the note that a request which wants none gets.
	owed bool
}

func newDismissal(o *post.Office, account string) dismissal {
	return dismissal{o, account, map[asker]int64{}}
}

// step gives up some requests, and reports whether there may be more.
func (d dismissal) step(tx *store.Tx) (more bool, err error) {
	why := "the account " + d.account + " was removed"
	if err := Stop(tx, d.office, d.account, why); err != nil {
		return false, err
	}
	requests := tx.OpenRequests(d.account, requestsPerWrite)
	for _, r := range requests {
		who := asker{r.AnswerTo, r.Parent, r.Owed()}
		if mail := d.told[who]; mail > r.Mail { // who asks again after that mail waits again
			work.Close(tx, r, store.GaveUp, mail)
			continue
		}
		if err := d.office.Abandon(tx, r, store.GaveUp, post.Cause{Details: why + ", so none of your mail that waited for it will be answered"}); err != nil {
			return false, err
		}
		closed, _ := tx.Request(r.ID)
		d.told[who] = max(d.told[who], closed.Answer)
	}
	return len(requests) == requestsPerWrite, nil
}
