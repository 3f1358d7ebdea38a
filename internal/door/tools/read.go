package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"agenticmail/internal/store"
	"agenticmail/internal/text/excerpt"
)

func (s *Server) addReading() {
	addStep(s, "list_inbox", reads, "List your mail, newest first.", listInbox)
	addStep(s, "inbox_digest", reads, "List your mail with the start of each text.", inboxDigest)
	addStep(s, "check_messages", reads, "List your unread mail.", checkMessages)
	addStep(s, "search_emails", reads, "Find your mail by parts of its fields. Dates are YYYY-MM-DD or RFC 3339.", searchEmails)
	add(s, forAll("read_email", records, "Show a mail and mark it as read."), s.readEmail)
	addStep(s, "mark_read", records, "Mark a mail as read.", mark(true))
	addStep(s, "mark_unread", records, "Mark a mail as unread. It wakes nobody again.", mark(false))
	addStep(s, "get_thread_id", reads, "Give a mail's thread id.", getThreadID)
}

const (
	defaultLimit   = 20
	maxLimit       = 100
	defaultPreview = 200
)

type page struct {
	Limit  int `json:"limit,omitempty"`
	Offset int `json:"offset,omitempty"`
}

// list gives one page of a search, with preview characters of each text.
func (p page) list(tx *store.Tx, search store.Search, preview int) string {
	limit := min(cmp.Or(max(p.Limit, 0), defaultLimit), maxLimit)
	search.Limit, search.Offset = limit+1, max(p.Offset, 0)
	view := struct {
		Items         []store.Item
		Preview, Next int
	}{Items: tx.Inbox(search), Preview: min(preview, maxText/limit/2)}
	if len(view.Items) > limit {
		view.Items, view.Next = view.Items[:limit], search.Offset+limit
	}
	for i := 0; i < len(view.Items) && search.Text != ""; i++ {
		view.Items[i].Mail.Preview = excerpt.Around(tx.Text(view.Items[i].Mail.ID), []string{search.Text})
	}
	return text("listing", view)
}

// unfiled leaves out what a mail client has moved away.
func (c caller) unfiled() store.Search {
	search := c.inbox()
	search.InInbox = true
	return search
}

func listInbox(tx *store.Tx, c caller, in page) (string, error) {
	return in.list(tx, c.unfiled(), 0), nil
}

type digestInput struct {
	page
	PreviewLength int `json:"previewLength,omitempty"`
}

func inboxDigest(tx *store.Tx, c caller, in digestInput) (string, error) {
	return in.list(tx, c.unfiled(), cmp.Or(max(in.PreviewLength, 0), defaultPreview)), nil
}

func checkMessages(tx *store.Tx, c caller, in page) (string, error) {
	search := c.unfiled()
	search.Seen = new(false)
	return in.list(tx, search, defaultPreview), nil
}

type searchInput struct {
	From    string `json:"from,omitempty"`
	To      string `json:"to,omitempty"`
	Subject string `json:"subject,omitempty"`
	Text    string `json:"text,omitempty"`
	Since   string `json:"since,omitempty"`
	Before  string `json:"before,omitempty"`
	Seen    *bool  `json:"seen,omitempty"`
	page
}

func searchEmails(tx *store.Tx, c caller, in searchInput) (string, error) {
	since, sinceErr := parseTime(in.Since)
	before, beforeErr := parseTime(in.Before)
	if err := errors.Join(sinceErr, beforeErr); err != nil {
		return "", err
	}
	search := c.inbox()
	search.From, search.To, search.Subject, search.Text = in.From, in.To, in.Subject, in.Text
	search.Since, search.Before, search.Seen = since, before, in.Seen
	return in.list(tx, search, defaultPreview), nil
}

// parseTime reads a time without a zone as UTC, in which the results give theirs.
func parseTime(s string) (time.Time, error) {
	if s == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly, "2006-01-02T15:04:05", time.DateTime} {
		if t, err := time.Parse(layout, s); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.60q is not a date: write 2026-01-31 or 2026-01-31T09:00:00Z", s)
}

type byUID struct {
	UID int64 `json:"uid"`
}

type readInput struct {
	byUID
	part
}

func (s *Server) readEmail(ctx context.Context, c caller, in readInput) (string, error) {
	return s.open(ctx, c, in.part, func(tx *store.Tx) (store.Item, error) { return c.item(tx, in.UID) })
}

// mark leaves a turn's wakes alone: marking an answer is not having read it.
func mark(seen bool) step[byUID] {
	return func(tx *store.Tx, c caller, in byUID) (string, error) {
		item, err := c.item(tx, in.UID)
		if err != nil {
			return "", err
		}
		tx.MarkSeen(item.Delivery, seen)
		if seen && c.Turn == 0 {
			c.Take(tx, item.ID)
		}
		return "Marked.", nil
	}
}

func getThreadID(tx *store.Tx, c caller, in byUID) (string, error) {
	item, err := c.item(tx, in.UID)
	return fmt.Sprint(item.Mail.Thread), err
}
