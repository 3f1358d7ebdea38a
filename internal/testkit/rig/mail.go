package rig

import (
	"context"
	"net"
	"slices"
	"strings"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/admin/turns"
	"agenticmail/internal/door/api"
	"agenticmail/internal/store"
	"agenticmail/personas"
)

// Hosts are the names of both real hosts, for tests that run on each.
var Hosts = []string{"codex", "claudecode"}

// Agent adds an agent. Its instructions begin "You are NAME (", so a script can tell who asks.
func (r *Rig) Agent(name, host string) {
	r.T.Helper()
	Call(r, api.AddAccount, accounts.NewAccount{Persona: personas.Persona{Name: name, Host: host}})
}

// Send mails a text as the operator.
func (r *Rig) Send(to, text string) mails.Sent {
	r.T.Helper()
	return Call(r, api.Send, mails.Draft{To: []string{to}, Text: text})
}

// Inbox lists an account's mail, newest first.
func (r *Rig) Inbox(account string) []mails.Item {
	r.T.Helper()
	return Call(r, api.Inbox, mails.InboxQuery{Account: account})
}

// Read gives one mail of an account.
func (r *Rig) Read(account string, uid int64) mails.Mail {
	r.T.Helper()
	return Call(r, api.Read, mails.Ref{Account: account, UID: uid})
}

// Answer waits for the answer to a mail to reach an account.
func (r *Rig) Answer(account, messageID string) mails.Mail {
	r.T.Helper()
	var uid int64
	r.Until("the answer to "+messageID+" arrives", func() bool {
		for _, item := range r.Inbox(account) {
			if item.InReplyTo == messageID && item.Kind == "answer" {
				uid = item.UID
			}
		}
		return uid != 0
	})
	return r.Read(account, uid)
}

// Ask mails a text as the operator and waits for the answer.
func (r *Rig) Ask(to, text string) mails.Mail {
	r.T.Helper()
	return r.Answer(store.Operator, r.Send(to, text).MessageID)
}

// Turns lists an account's turns, or everyone's, oldest first.
func (r *Rig) Turns(account string) []turns.Turn {
	r.T.Helper()
	all := Call(r, api.Turns, turns.Query{Account: account})
	slices.Reverse(all)
	return all
}

// Follow waits for the end of the work on one of the operator's mails, without polling.
func (r *Rig) Follow(sent mails.Sent) turns.Update {
	r.T.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	last, err := api.Follow.Last(ctx, r.Client, admin.ByID{ID: sent.Deliveries[0].Request})
	check(r.T, err)
	return last
}

// Settle waits until no agent is busy or has mail pending.
func (r *Rig) Settle() {
	r.T.Helper()
	r.Until("all work is done", func() bool {
		status := Call(r, api.Status, admin.None{})
		return status.Queue.Running == 0 &&
			!slices.ContainsFunc(status.Accounts, func(a accounts.Account) bool { return a.Kind == store.Agent && a.Pending > 0 })
	})
}

// SMTP gives a client that is signed in as an account, with a new password.
func (r *Rig) SMTP(account string) *smtp.Client {
	r.T.Helper()
	client, _ := r.SMTPWithConn(account)
	return client
}

// SMTPWithConn is SMTP, and also gives the client's connection.
func (r *Rig) SMTPWithConn(account string) (*smtp.Client, net.Conn) {
	r.T.Helper()
	credentials := Call(r, api.NewPassword, admin.Named{Name: account})
	conn, err := net.Dial("tcp", credentials.SMTP)
	check(r.T, err)
	client := smtp.NewClient(conn)
	r.T.Cleanup(func() { client.Close() })
	check(r.T, client.Auth(sasl.NewPlainClient("", credentials.Username, credentials.Password)))
	return client, conn
}

// Submit sends a mail over SMTP from one account to others. headers are whole
// lines; From, and To if they have none, are added.
func (r *Rig) Submit(from string, to []string, text string, headers ...string) {
	r.T.Helper()
	recipients := make([]string, len(to))
	for i, name := range to {
		recipients[i] = name + "@localhost"
	}
	if !slices.ContainsFunc(headers, func(h string) bool { return strings.HasPrefix(h, "To:") }) {
		headers = append(headers, "To: "+strings.Join(recipients, ", "))
	}
	raw := "From: " + from + "@localhost\r\n" + strings.Join(headers, "\r\n") + "\r\n\r\n" + text + "\r\n"
	client := r.SMTP(from)
	defer client.Close()
	check(r.T, client.SendMail(from+"@localhost", recipients, strings.NewReader(raw)))
}
