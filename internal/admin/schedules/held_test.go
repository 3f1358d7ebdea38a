package schedules_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/admin/schedules"
	"agenticmail/internal/testkit/fake"
)

// changing is a host whose CLI changes during each check, which therefore holds its work.
type changing struct {
	hosts.Host
	hosts.Checkable
	t   *testing.T
	dir string
}

func (h changing) Program() (string, error) { return filepath.Join(h.dir, "cli"), nil }

func (h changing) Version(context.Context) (string, error) {
	write(h.t, h.dir, "cli", time.Now().String())
	return "", errors.New("it is being installed")
}

func TestARunWhoseCLIHasNotPassedItsCheckIsTriedAgainSoon(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, dir, "cli", "1")
	d := fake.Start(t, fake.Options{Host: func(h hosts.Host) hosts.Host { return changing{Host: h, t: t, dir: dir} }})
	later := "0 0 1 " + time.Now().AddDate(0, 6, 0).Format("1") + " *"
	fake.Do(d, schedules.Add, schedules.NewSchedule{Name: look.Name, Cron: later, To: "assistant", Text: "Sum it up.", If: "true"})
	fake.Contains(d, "why nothing is sent", fake.Do(d, schedules.Run, look).Unsent, "could not be checked")
	if next := listed(d).Next; time.Until(next) > 5*time.Minute {
		t.Errorf("the next run is at %v", next)
	}
}
