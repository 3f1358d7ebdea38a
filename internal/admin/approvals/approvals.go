// Package approvals shows the operator the decisions that wait, and takes their answers.
package approvals

import (
	"context"
	"strings"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

// Approval is a decision that waits, with all that a yes would do.
type Approval struct {
	ID      string             `json:"id"`
	Kind    store.DecisionKind `json:"kind"`
	Account string             `json:"account"`
	Thread  int64              `json:"thread"`
	Summary string             `json:"summary"`
	// Asked is the outside address that has been asked too, if any has.
	Asked     string    `json:"asked,omitempty"`
	OpenedAt  time.Time `json:"openedAt"`
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	// Mail is set for a decision on held mail, and Detail for any other.
	Mail   *HeldMail `json:"mail,omitempty"`
	Detail string    `json:"detail,omitempty"`
	// Others are the mails that Mail.With counts. Only Get has them.
	Others  []*HeldMail `json:"others,omitempty"`
	Version string      `json:"-"`
}

// Whole reports whether nothing that a yes would let through is left out.
func (a Approval) Whole() bool { return a.Mail == nil || !a.Mail.Cut && a.Mail.With == len(a.Others) }

// Version changes when a further mail comes to share a decision, and when its mail is held anew.
func Version(_ *admin.Admin, tx *store.Tx, id string) (string, error) {
	d, err := post.OpenDecision(tx, id)
	if err != nil {
		return "", err
	}
	return approvalOf(tx, d).Version, nil
}

// HeldMail is the held mail that a decision is about.
type HeldMail struct {
	ID int64 `json:"id"`
	mails.Header
	// Recipient is the one for whom it is held.
	Recipient string `json:"recipient"`
	Reason    string `json:"reason"`
	// With counts the other held mails that pass or are dropped with it.
	With int    `json:"with,omitempty"`
	Text string `json:"text"`
	// HTML is the words and links of the HTML part, if they differ from Text.
	HTML        string             `json:"html,omitempty"`
	Attachments []mails.Attachment `json:"attachments"`
	// Cut is set in a listing that leaves out the rest of a long Text or HTML.
	Cut bool `json:"cut,omitempty"`
}

// listedLength is how much of a mail's text a listing holds, in bytes.
const listedLength = 8 << 10

func approvalOf(tx *store.Tx, d store.Decision) Approval {
	view := Approval{ID: d.Name(), Kind: d.Kind, Account: d.Account, Thread: d.Thread, Summary: d.Summary, OpenedAt: d.OpenedAt, ExpiresAt: d.ExpiresAt}
	if d.AskedIn != 0 {
		view.Asked = d.Decider
	}
	hold, held := post.HoldOf(tx, d)
	view.Version = admin.Version(d.ID, hold.With)
	if m, ok := tx.Mail(d.Mail); ok && held {
		view.Mail = &HeldMail{ID: m.ID, Header: mails.HeaderOf(m), Recipient: hold.Recipient, Reason: hold.Reason, With: hold.With}
	} else {
		view.Detail = d.Detail
	}
	return view
}

// load fills in a held mail's content outside any transaction, since parsing can take a while.
func (m *HeldMail) load(ctx context.Context, a *admin.Admin) error {
	if m == nil {
		return nil
	}
	_, parsed, err := mails.Parse(ctx, a, m.ID)
	if err != nil {
		return err
	}
	m.Text, m.HTML, m.Attachments = parsed.FullText, email.DifferingHTML(parsed.FullText, parsed.HTML), mails.BodyOf(parsed).Attachments
	return nil
}

// loadListed is load for a listing, which keeps only the start of each long text.
func loadListed(ctx context.Context, a *admin.Admin, all []Approval) error {
	for _, each := range all {
		m := each.Mail
		if err := m.load(ctx, a); err != nil {
			return err
		}
		if m != nil && max(len(m.Text), len(m.HTML)) > listedLength {
			m.Text, m.HTML, m.Cut = listedPart(m.Text), listedPart(m.HTML), true
		}
	}
	return nil
}

// listedPart copies the start of a text, so that the whole can be freed.
func listedPart(text string) string {
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), listedLength)], ""))
}

// List lists the decisions that wait, oldest first.
func List(ctx context.Context, a *admin.Admin, _ admin.None) ([]Approval, error) {
	all, err := store.Get(ctx, a.Store, func(tx *store.Tx) []Approval {
		return admin.Each(tx.OpenDecisions(store.Window{}), func(d store.Decision) Approval { return approvalOf(tx, d) })
	})
	if err != nil {
		return nil, err
	}
	return all, loadListed(ctx, a, all)
}

// Page is one page of List.
func Page(ctx context.Context, a *admin.Admin, at admin.Place) (admin.Page[Approval], error) {
	page, err := admin.Read(ctx, a, func(tx *store.Tx) (admin.Page[Approval], error) {
		return admin.Paged(at, admin.PageSize, tx.OpenDecisions, func(d store.Decision) Approval { return approvalOf(tx, d) })
	})
	if err != nil {
		return page, err
	}
	return page, loadListed(ctx, a, page.Items)
}

// Listed gives, as List would, those of some decisions that still wait.
func Listed(ctx context.Context, a *admin.Admin, ids []string) ([]Approval, error) {
	all, err := store.Get(ctx, a.Store, func(tx *store.Tx) (all []Approval) {
		for _, id := range ids {
			if d, err := post.OpenDecision(tx, id); err == nil {
				all = append(all, approvalOf(tx, d))
			}
		}
		return all
	})
	if err != nil {
		return nil, err
	}
	return all, loadListed(ctx, a, all)
}

// Get shows one decision whole.
func Get(ctx context.Context, a *admin.Admin, in admin.Ref) (Approval, error) {
	view, err := admin.Read(ctx, a, func(tx *store.Tx) (Approval, error) {
		d, err := post.OpenDecision(tx, in.ID)
		if err != nil {
			return Approval{}, err
		}
		view := approvalOf(tx, d)
		view.Others = othersOf(tx, d)
		return view, nil
	})
	if err != nil {
		return view, err
	}
	for _, m := range append([]*HeldMail{view.Mail}, view.Others...) {
		if err := m.load(ctx, a); err != nil {
			return view, err
		}
	}
	return view, nil
}

// othersOf lists the further mails that pass or are dropped with a decision's own.
func othersOf(tx *store.Tx, d store.Decision) (others []*HeldMail) {
	held, _ := tx.Delivery(d.Delivery)
	for _, other := range work.Burst(tx, held) {
		if m, ok := tx.Mail(other.Mail); ok && other.ID != held.ID {
			others = append(others, &HeldMail{ID: m.ID, Header: mails.HeaderOf(m), Recipient: other.Account, Reason: other.Reason})
		}
	}
	return others
}

// Approve answers yes.
func Approve(ctx context.Context, a *admin.Admin, in admin.Ref) (admin.None, error) {
	return admin.Decide(ctx, a, in.ID, func(tx *store.Tx, d store.Decision, by string) error {
		return a.Office.Decide(tx, d, post.Ruling{Yes: true, By: by})
	})
}

// Denial picks a decision to refuse. Whoever is told of the refusal is told its Reason.
type Denial struct {
	ID     string `json:"id"`
	Reason string `json:"reason,omitempty"`
}

// Deny answers no.
func Deny(ctx context.Context, a *admin.Admin, in Denial) (admin.None, error) {
	return admin.Decide(ctx, a, in.ID, func(tx *store.Tx, d store.Decision, by string) error {
		return a.Office.Decide(tx, d, post.Ruling{By: by, Reason: in.Reason})
	})
}

// Revision picks the decision on a team's plan, and says what its lead should change.
type Revision struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

// Revise sends a plan back to its lead. The revised plan is a new decision.
func Revise(ctx context.Context, a *admin.Admin, in Revision) (admin.None, error) {
	return admin.Decide(ctx, a, in.ID, func(tx *store.Tx, d store.Decision, by string) error {
		return a.Office.Revise(tx, d, by, in.Text)
	})
}
