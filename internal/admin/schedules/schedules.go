// Package schedules lists and changes schedules. Package schedule runs them.
package schedules

import (
	"context"
	"strings"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/flow/schedule"
	"agenticmail/internal/store"
)

// NewSchedule is a mail that the operator wants sent again and again.
type NewSchedule struct {
	Name string `json:"name"`
	// Cron is five fields, or a word such as @daily, or @every and a duration.
	Cron string `json:"cron"`
	// TZ is a zone such as Europe/Berlin; empty for the daemon's own.
	TZ string `json:"tz,omitempty"`
	To string `json:"to"`
	// Subject defaults to Name.
	Subject string `json:"subject,omitempty"`
	Text    string `json:"text"`
	// If is a shell command that must exit with 0 for a run to send its mail.
	If string `json:"if,omitempty"`
	// Deliver is where the answers go, if not to the operator's inbox.
	Deliver string `json:"deliver,omitempty"`
}

// Schedule is a schedule with its next run, and how its last one went.
type Schedule struct {
	NewSchedule
	// Next carries the offset of the schedule's zone.
	Next time.Time `json:"next,omitzero"`
	Last time.Time `json:"last,omitzero"`
	// Thread is the last run's. Outcome is empty until that is closed.
	Thread  int64         `json:"thread,omitempty"`
	Outcome store.Outcome `json:"outcome,omitempty"`
	// Skipped says why the latest run that was due sent no mail.
	Skipped string `json:"skipped,omitempty"`
	// Problem says why no run can send mail. There is no Next while it lasts.
	Problem string `json:"problem,omitempty"`
	Paused  bool   `json:"paused,omitempty"`
	// Checking is set while a run waits for the command.
	Checking bool   `json:"checking,omitempty"`
	Version  string `json:"-"`
	// Settings is the version that only an edit changes.
	Settings string `json:"-"`
}

// Version changes with each run, and when another schedule takes the name.
func Version(_ *admin.Admin, tx *store.Tx, name string) (string, error) {
	s, err := findSchedule(tx, name)
	return versionOf(s), err
}

// SettingsVersion is Version for an edit, which a run does not put out of date.
func SettingsVersion(_ *admin.Admin, tx *store.Tx, name string) (string, error) {
	s, err := findSchedule(tx, name)
	return admin.Version(settingsOf(s)), err
}

func versionOf(s store.Schedule) string {
	return admin.Version(settingsOf(s), s.Request)
}

func scheduleView(a *admin.Admin, tx *store.Tx, s store.Schedule) Schedule {
	if calendar, err := schedule.Parse(s.Spec, s.Zone); err == nil {
		s.NextAt = s.NextAt.In(calendar.Zone)
	}
	view := Schedule{NewSchedule: settingsOf(s), Next: s.NextAt, Last: s.LastAt, Skipped: s.Skipped, Paused: s.Paused, Checking: !s.CheckSince.IsZero()}
	view.Version, view.Settings = versionOf(s), admin.Version(view.NewSchedule)
	if view.Problem = a.MissingAgent(tx, "schedule", s.Account); view.Problem != "" {
		view.Next = time.Time{}
	}
	last, _ := tx.Request(s.Request)
	view.Thread, view.Outcome = last.Thread, last.Outcome()
	return view
}

// List lists the schedules by name.
func List(ctx context.Context, a *admin.Admin, _ admin.None) ([]Schedule, error) {
	return admin.Read(ctx, a, func(tx *store.Tx) ([]Schedule, error) {
		return admin.Each(tx.Schedules(), func(s store.Schedule) Schedule { return scheduleView(a, tx, s) }), nil
	})
}

// Get shows one schedule.
func Get(ctx context.Context, a *admin.Admin, in admin.Named) (Schedule, error) {
	return admin.Read(ctx, a, func(tx *store.Tx) (Schedule, error) {
		s, err := findSchedule(tx, in.Name)
		return scheduleView(a, tx, s), err
	})
}

// Remove deletes a schedule. A run that has begun goes on.
func Remove(ctx context.Context, a *admin.Admin, in admin.Named) (admin.None, error) {
	return admin.Do(ctx, a, func(tx *store.Tx) error {
		s, err := findSchedule(tx, in.Name)
		if err == nil {
			tx.DeleteSchedule(s.Name)
		}
		return err
	})
}

func findSchedule(tx *store.Tx, name string) (store.Schedule, error) {
	s, ok := tx.Schedule(strings.ToLower(name))
	if !ok {
		return s, admin.NotFound("there is no schedule %q: `agenticmail schedule list` shows them", name)
	}
	return s, nil
}
