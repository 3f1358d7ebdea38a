// Package triggers lists and changes triggers. Package trigger runs them.
package triggers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/flow/trigger"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/personas"
)

// NewTrigger is an instruction, and the events that the operator wants it sent for.
type NewTrigger struct {
	Name string `json:"name"`
	To   string `json:"to"`
	// A trigger has one source: the senders that fit From, or a webhook.
	From    string `json:"from,omitempty"`
	Webhook bool   `json:"webhook,omitempty"`
	// Match holds rules of the form FIELD=GLOB or FIELD!=GLOB, all of which an event must pass.
	Match []string `json:"match,omitempty"`
	// Deliver is where the answers go, if not to the operator's inbox.
	Deliver string `json:"deliver,omitempty"`
	Text    string `json:"text"`
}

// Trigger is a trigger with what it has last seen and done.
type Trigger struct {
	NewTrigger
	// URL is a webhook's, on this node. Secret is given only once, when it is added.
	URL    string `json:"url,omitempty"`
	Secret string `json:"secret,omitempty"`
	// Matched names the last event that was taken, and Missed says why the last other one was not.
	Matched   string    `json:"matched,omitempty"`
	MatchedAt time.Time `json:"matchedAt,omitzero"`
	Missed    string    `json:"missed,omitempty"`
	MissedAt  time.Time `json:"missedAt,omitzero"`
	// Waiting counts the events that no run has carried yet, and Reason says what they wait for.
	Waiting int    `json:"waiting"`
	Reason  string `json:"reason,omitempty"`
	// Problem says why no run can send mail.
	Problem string `json:"problem,omitempty"`
	// Last and Thread are the last run's. Outcome is empty until that is closed.
	Last    time.Time     `json:"last,omitzero"`
	Thread  int64         `json:"thread,omitempty"`
	Outcome store.Outcome `json:"outcome,omitempty"`
	Version string        `json:"-"`
}

// Version changes when another trigger takes the name.
func Version(_ *admin.Admin, tx *store.Tx, name string) (string, error) {
	t, err := find(tx, name)
	return versionOf(t), err
}

func versionOf(t store.Trigger) string {
	return admin.Version(t.Account, t.From, t.Secret, t.Match, t.Deliver, t.Text)
}

func find(tx *store.Tx, name string) (store.Trigger, error) {
	t, ok := tx.Trigger(strings.ToLower(name))
	if !ok {
		return t, admin.NotFound("there is no trigger %q: `agenticmail trigger list` shows them", name)
	}
	return t, nil
}

func view(tx *store.Tx, a *admin.Admin, t store.Trigger) Trigger {
	v := Trigger{
		NewTrigger: NewTrigger{Name: t.Name, To: t.Account, From: t.From, Webhook: t.Secret != "", Match: t.Match, Deliver: t.Deliver, Text: t.Text},
		Matched:    t.Matched, MatchedAt: t.MatchedAt, Missed: t.Missed, MissedAt: t.MissedAt, Problem: a.MissingAgent(tx, "trigger", t.Account), Version: versionOf(t),
	}
	if u, ok := a.ListenerURL(trigger.Path + t.Name); ok && v.Webhook {
		v.URL = u.String()
	}
	last, ran := tx.Request(t.Request)
	v.Last, v.Thread, v.Outcome = last.OpenedAt, last.Thread, last.Outcome()
	switch v.Waiting, _ = tx.WaitingEvents(t.Name); {
	case v.Waiting == 0:
	case t.Problem != "":
		v.Reason = t.Problem
	case ran && v.Outcome == store.StillOpen && last.State != store.RequestBlocked:
		v.Reason = "the last run is still " + string(last.State)
	default:
		v.Reason = "the next run is in " + max(t.NextAt.Sub(tx.Now()), time.Second).Round(time.Second).String()
	}
	return v
}

// List lists the triggers by name.
func List(ctx context.Context, a *admin.Admin, _ admin.None) ([]Trigger, error) {
	return admin.Read(ctx, a, func(tx *store.Tx) ([]Trigger, error) {
		return admin.Each(tx.Triggers(), func(t store.Trigger) Trigger { return view(tx, a, t) }), nil
	})
}

// Add stores a trigger, and gives a webhook's secret.
func Add(ctx context.Context, a *admin.Admin, in NewTrigger) (Trigger, error) {
	name, err := personas.ValidName(strings.TrimSpace(in.Name))
	if err != nil {
		return Trigger{}, err
	}
	t := store.Trigger{Name: name, From: strings.ToLower(strings.TrimSpace(in.From)), Match: in.Match, Text: strings.TrimSpace(in.Text)}
	if in.Webhook {
		t.Secret = rand.Text()
	}
	if err := check(a, t); err != nil {
		return Trigger{}, err
	}
	return admin.Write(ctx, a, func(tx *store.Tx) (Trigger, error) {
		if _, taken := tx.Trigger(name); taken {
			return Trigger{}, fmt.Errorf("there is already a trigger %q: `agenticmail trigger remove %s` first, or choose another name", name, name)
		}
		agent, err := a.Office.Agent(tx, in.To)
		if err != nil {
			return Trigger{}, err
		}
		if t.Deliver, err = a.Office.DeliveryAddress(tx, in.Deliver); err != nil {
			return Trigger{}, err
		}
		if t.From != "" && t.Deliver != a.Config.Get().OperatorEmail && t.Deliver != "" && post.SenderFits(t.From, t.Deliver) {
			return Trigger{}, fmt.Errorf("%s fits the senders %s, so an answer could set the trigger off again: deliver elsewhere, or name the sender exactly", t.Deliver, t.From)
		}
		t.Account = agent.Name
		tx.SaveTrigger(&t)
		added := view(tx, a, t)
		added.Secret = t.Secret
		return added, nil
	})
}

// check refuses a trigger that could never run, or that anyone could set off.
func check(a *admin.Admin, t store.Trigger) error {
	switch {
	case (t.From == "") == (t.Secret == ""):
		return errors.New("a trigger has one source: give either the senders of its mail, or a webhook")
	case t.Text == "":
		return errors.New("the trigger has no instruction: say what the agent is to do")
	case len(t.Text) > trigger.MaxInstruction:
		return fmt.Errorf("the instruction is past the limit of %d KiB: keep the rest in a file, and name that", trigger.MaxInstruction>>10)
	}
	if _, err := trigger.ParseFilter(t.Match); err != nil {
		return err
	}
	if t.From != "" {
		return checkSenders(a, t.From)
	}
	if a.Listening.HTTP == "" {
		return fmt.Errorf(`a webhook needs the HTTP listener: set http = "127.0.0.1:3830" under [listen] in %s, and restart the daemon`, a.Home.ConfigFile())
	}
	return nil
}

func checkSenders(a *admin.Admin, pattern string) error {
	domain := pattern[strings.LastIndexByte(pattern, '@')+1:]
	switch _, err := path.Match(pattern, ""); {
	case err != nil, domain == "", strings.ContainsAny(pattern, "<>, \t"):
		return fmt.Errorf("%q is not a pattern of senders: give one address or domain, such as notifications@github.com or *@ci.example.com", pattern)
	case strings.ContainsAny(strings.TrimPrefix(domain, "*."), "*?["), strings.HasPrefix(domain, "*.") && strings.Count(domain, ".") < 2:
		return fmt.Errorf("%q leaves the domain open, and anyone can prove a domain of their own: name it, as in *@ci.example.com", pattern)
	case len(a.Config.Get().Mailboxes) == 0:
		return errors.New("a trigger on mail needs a watched mailbox: `agenticmail mailbox add` connects one")
	default:
		return nil
	}
}

// Removed says what went with a trigger.
type Removed struct {
	// Dropped counts the events that were still waiting.
	Dropped int `json:"dropped"`
}

// Remove deletes a trigger and its waiting events. A run that has begun goes on.
func Remove(ctx context.Context, a *admin.Admin, in admin.Named) (Removed, error) {
	return admin.Write(ctx, a, func(tx *store.Tx) (Removed, error) {
		t, err := find(tx, in.Name)
		if err != nil {
			return Removed{}, err
		}
		waiting, _ := tx.WaitingEvents(t.Name)
		tx.DeleteTrigger(t.Name)
		return Removed{waiting}, nil
	})
}
