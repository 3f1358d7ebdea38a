package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/schema"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

func (s *Server) addWaiting() {
	add(s, forAll("call_agent", sends, "Give an agent a task and wait for its result. One that comes after the timeout arrives as mail."), s.callAgent)
	add(s, forAll("wait_for_email", records, "Wait for a mail that fits every filter given, and show it. Unread mail of the last hour counts."), s.waitForEmail)
}

const (
	callTimeout = 180 * time.Second
	mailTimeout = 120 * time.Second
	// lookBack is how old an unread mail may be and still be the one awaited.
	lookBack = time.Hour
)

func seconds(n float64, otherwise time.Duration) time.Duration {
	if n <= 0 {
		return otherwise
	}
	return time.Duration(min(n, maxWait.Seconds()) * float64(time.Second))
}

type callInput struct {
	Target       string  `json:"target" alias:"agent"`
	Task         string  `json:"task" alias:"message"`
	Payload      Object  `json:"payload,omitempty"`
	Timeout      float64 `json:"timeout,omitempty" jsonschema:"seconds, default 180"`
	OutputSchema Object  `json:"outputSchema,omitempty" jsonschema:"a JSON Schema that the result must fit"`
}

func (s *Server) callAgent(ctx context.Context, c caller, in callInput) (string, error) {
	if in.OutputSchema == "{}" {
		in.OutputSchema = "" // how a model fills in an object that it has no use for
	}
	if in.OutputSchema != "" {
		if err := schema.Check(string(in.OutputSchema)); err != nil {
			return "", err
		}
	}
	d := email.Draft{Subject: post.SubjectOf(in.Task), Text: text("task", in)}
	var request int64
	_, err := s.write(ctx, d, func(tx *store.Tx, d prepared) (string, error) {
		target, err := s.office.Account(tx, in.Target)
		switch {
		case err != nil:
			return "", err
		case target.Kind != store.Agent:
			return "", fmt.Errorf("%s is a %s, and only an agent takes tasks: use send_email", target.Name, target.Kind)
		case in.OutputSchema != "" && target.Persona.OutputSchema != "":
			return "", fmt.Errorf("%s always answers in a form of its own, so call it without outputSchema. The form is: %s", target.Name, target.Persona.OutputSchema)
		case c.Turn != 0 && target.Name == c.Account:
			return "", errors.New("an agent cannot call itself, since it runs one turn at a time: do the task in this one")
		case c.Turn != 0 && waitsFor(tx, target.Name, c.Account):
			return "", fmt.Errorf("%s is waiting for you, so this call would be a cycle, and nothing was sent: answer with what you have, or ask in your answer", target.Name)
		}
		d.To = post.Addresses(target.Name)
		receipt, err := s.office.Send(tx, c.Sender, d.Draft, post.Terms{OutputSchema: string(in.OutputSchema)})
		if err == nil {
			request = receipt.Deliveries[0].Request
		}
		return "", err
	})
	if err != nil {
		return "", err
	}
	return s.awaitAnswer(ctx, c, request, seconds(in.Timeout, callTimeout))
}

type waitInput struct {
	Timeout      float64  `json:"timeout,omitempty" jsonschema:"seconds, default 120"`
	From         string   `json:"from,omitempty"`
	Subject      string   `json:"subject,omitempty"`
	InReplyTo    string   `json:"inReplyTo,omitempty"`
	Participants []string `json:"participants,omitempty" jsonschema:"from any of these"`
}

func (s *Server) waitForEmail(ctx context.Context, c caller, in waitInput) (string, error) {
	var (
		f     filter
		found store.Item
	)
	w := wait{timeout: seconds(in.Timeout, mailTimeout), over: func(tx *store.Tx) (ok bool, _ error) {
		found, ok = f.first(tx)
		return ok, nil
	}}
	err := s.store.Read(ctx, func(tx *store.Tx) (err error) {
		f, err = s.newFilter(tx, c, in)
		w.on = slices.DeleteFunc(work.Outstanding(tx, c.work.ID), func(r store.Request) bool { return !f.takesFrom(s.office.Address(r.Account)) })
		return err
	})
	if err == nil {
		err = s.await(ctx, c, w)
	}
	if why, ok := errors.AsType[gaveUpError](err); ok {
		return text("no-mail", struct {
			Why  gaveUpError
			Turn bool
		}{why, c.Turn != 0}), nil
	}
	if err != nil {
		return "", err
	}
	return s.open(ctx, c, part{}, func(*store.Tx) (store.Item, error) { return found, nil })
}

// filter picks the mail that wait_for_email waits for.
type filter struct {
	account string
	// searches has one for each inbox that the mail may come to.
	searches []store.Search
	// A sender must fit one entry of each list in senders.
	senders   [][]sender
	inReplyTo string
}

// sender is one of our accounts' whole address, or a part of any address.
type sender struct {
	text  string
	whole bool
}

func (s *Server) newFilter(tx *store.Tx, c caller, in waitInput) (filter, error) {
	f := filter{account: c.Account, inReplyTo: bareID(in.InReplyTo)}
	for _, list := range []string{in.From, strings.Join(in.Participants, ", ")} {
		addresses, err := recipients(list)
		if err != nil {
			addresses = post.Addresses(strings.ToLower(strings.TrimSpace(list))) // such as @example.com
		}
		var anyOf []sender
		for _, a := range addresses {
			if account, err := s.office.Account(tx, a.Addr); err == nil {
				anyOf = append(anyOf, sender{s.office.Address(account.Name), true})
			} else {
				anyOf = append(anyOf, sender{text: a.Addr})
			}
		}
		if len(anyOf) > 0 {
			f.senders = append(f.senders, anyOf)
		}
	}
	thread, known := tx.ThreadOf(f.inReplyTo)
	if f.inReplyTo != "" && !known {
		return f, fmt.Errorf("no mail has the Message-ID %.100q: a send's result gives its id", f.inReplyTo)
	}
	for _, account := range slices.Compact([]string{c.Account, c.answersGoTo()}) {
		search := c.inbox()
		search.Account, search.Subject, search.Thread, search.Seen, search.OldestFirst = account, in.Subject, thread.ID, new(false), true
		if old := tx.Inbox(store.Search{Account: account, Before: tx.Now().Add(-lookBack), Limit: 1}); len(old) > 0 && !known {
			search.AfterUID = old[0].UID
		}
		f.searches = append(f.searches, search)
	}
	return f, nil
}

func (f filter) takesFrom(address string) bool {
	fits := func(s sender) bool { return address == s.text || !s.whole && strings.Contains(address, s.text) }
	return !slices.ContainsFunc(f.senders, func(anyOf []sender) bool { return !slices.ContainsFunc(anyOf, fits) })
}

// first gives the oldest unread mail that fits. A progress note ends no wait.
func (f filter) first(tx *store.Tx) (store.Item, bool) {
	for _, search := range f.searches {
		for _, item := range tx.Inbox(search) {
			m := item.Mail
			if m.Kind != email.KindNote && f.takesFrom(m.From) &&
				(f.inReplyTo == "" || m.InReplyTo == f.inReplyTo || slices.Contains(m.References, f.inReplyTo)) &&
				(item.Account == f.account || f.askedFor(tx, m)) {
				return item, true
			}
		}
	}
	return store.Item{}, false
}

// askedFor reports whether mail to the bridge replies to what a session sent as the agent.
func (f filter) askedFor(tx *store.Tx, m store.Mail) bool {
	return slices.ContainsFunc(tx.MailsByMessageID(m.InReplyTo), func(cited store.Mail) bool { return cited.Account == f.account })
}
