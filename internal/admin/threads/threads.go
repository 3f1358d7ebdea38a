// Package threads stops, retries and reports on the work in a thread. Each
// operation mails a command as the caller, so that it takes the same way as a
// reply, and the thread shows it.
package threads

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"agenticmail/internal/admin"
	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

// Order is a command for a thread.
type Order struct {
	Thread int64 `json:"thread"`
	// Account defaults to the agent that was last asked in the thread.
	Account string `json:"account,omitempty"`
	// Text is the agent's next request, after Stop or New.
	Text string `json:"text,omitempty"`
}

// Result is the daemon's answer to an Order.
type Result struct {
	Account string `json:"account"`
	// Request is still open if the order had a Text. Follow it for the agent's answer.
	Request int64  `json:"request"`
	Text    string `json:"text"`
}

// Target is the agent that a thread's commands go to by default. It is empty if there is none.
type Target struct{ Account, Version string }

// GetTarget finds a thread's Target.
func GetTarget(ctx context.Context, a *admin.Admin, in admin.ByID) (Target, error) {
	return store.Get(ctx, a.Store, func(tx *store.Tx) Target { return targetIn(tx, in.ID) })
}

// Version changes when a person asks for further work in a thread.
func Version(_ *admin.Admin, tx *store.Tx, thread string) (string, error) {
	id, _ := strconv.ParseInt(thread, 10, 64) // no thread has the id 0
	return targetIn(tx, id).Version, nil
}

func targetIn(tx *store.Tx, thread int64) Target {
	last, _ := tx.LastAsked(thread)
	return Target{last.Account, admin.Version(last.ID)}
}

// Stop cancels a thread's work, with all that it has asked of others.
func Stop(ctx context.Context, a *admin.Admin, in Order) (Result, error) {
	return send(ctx, a, "/stop", in)
}

// New makes the agent's next turn in a thread start a new session.
func New(ctx context.Context, a *admin.Admin, in Order) (Result, error) {
	return send(ctx, a, "/new", in)
}

// Status says what is running or waiting in a thread.
func Status(ctx context.Context, a *admin.Admin, in Order) (Result, error) {
	return sendAlone(ctx, a, "/status", in)
}

// Retry runs a thread's failed mail again.
func Retry(ctx context.Context, a *admin.Admin, in Order) (Result, error) {
	return sendAlone(ctx, a, "/retry", in)
}

func sendAlone(ctx context.Context, a *admin.Admin, command string, in Order) (Result, error) {
	if in.Text != "" {
		return Result{}, errors.New(command + " takes no text: send that as a mail of its own")
	}
	return send(ctx, a, command, in)
}

func send(ctx context.Context, a *admin.Admin, command string, in Order) (Result, error) {
	content := email.Draft{Text: strings.TrimSpace(command + "\n" + in.Text)}
	caller := admin.CallerOf(ctx)
	return admin.WriteWith(ctx, a, &content, func(tx *store.Tx) (Result, error) {
		agent, err := agentOf(a, tx, in)
		if err != nil {
			return Result{}, err
		}
		cited, _ := tx.LastAcceptedMail(in.Thread)
		d := a.Office.ReplyTo(tx, caller.Account, cited, false)
		d.To, d.Text, d.Content = post.Addresses(agent.Name), content.Text, content.Content
		receipt, err := a.Office.Send(tx, caller.Sender(), d, post.Terms{})
		if err != nil {
			return Result{}, err
		}
		result := Result{Account: agent.Name, Request: receipt.Deliveries[0].Request}
		// The command has been obeyed in this same write.
		for _, answer := range tx.Inbox(store.Search{Account: caller.Account, Thread: in.Thread, Limit: 1}) {
			result.Text = tx.Text(answer.Mail.ID)
			tx.MarkSeen(answer.Delivery, true)
		}
		return result, nil
	})
}

func agentOf(a *admin.Admin, tx *store.Tx, in Order) (store.Account, error) {
	last, asked := tx.LastAsked(in.Thread)
	if !asked {
		return store.Account{}, admin.NotFound("no agent has been asked for anything in thread %d: `agenticmail turns` shows each turn's thread", in.Thread)
	}
	account, err := a.Office.Account(tx, cmp.Or(in.Account, last.Account))
	if err == nil && account.Kind != store.Agent {
		err = fmt.Errorf("%s is not an agent, and takes no commands: name one that works in thread %d", account.Name, in.Thread)
	}
	return account, err
}
