package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/store"
)

func (s *Server) addWatching() {
	addStep(s, "whoami", reads, "Say which account you are.", s.whoami)
	add(s, forAll("list_agents", reads, "List the agents and people that you can mail, with roles and hosts."), s.listAgents)
	addStep(s, "check_activity", reads, "List the running turns and what each is doing.", s.checkActivity)
	addStep(s, "tail_worker", reads, "Show the last steps of a turn from check_activity.", tailWorker)
}

const (
	maxRoster    = 200
	defaultLines = 30
)

func (s *Server) whoami(tx *store.Tx, c caller, _ struct{}) (string, error) {
	account, _ := tx.Account(c.Account)
	return text("whoami", struct {
		Account         store.Account
		Address, Bridge string
		Turn            int64
		Work            store.Request
	}{account, s.office.Address(c.Account), c.Bridge, c.Turn, c.work}), nil
}

func (s *Server) listAgents(ctx context.Context, _ caller, _ struct{}) (string, error) {
	all, err := accounts.List(ctx, s.admin, admin.None{})
	shown := min(len(all), maxRoster)
	return text("agents", struct {
		Accounts []accounts.Account
		More     int
	}{all[:shown], len(all) - shown}), err
}

// mayTail reports whether the caller may read what a turn did. A transcript
// quotes mail and files, so a turn sees only its own account's and those of the
// same piece of work, and work that no admin began, or a trigger, stays within itself.
func (c caller) mayTail(tx *store.Tx, turn store.Turn) bool {
	r, _ := tx.Request(turn.Request)
	if r.Outsider != c.work.Outsider || c.work.Trigger != "" && r.Trigger != c.work.Trigger || !tx.Sees(c.work.Viewer(), turn.Thread) {
		return false
	}
	return c.Turn == 0 || turn.Account == c.Account || r.ID != 0 && r.Root == c.work.Root
}

type activityInput struct {
	Agent         string `json:"agent,omitempty"`
	IncludeRecent bool   `json:"includeRecent,omitempty"`
}

type activity struct {
	store.Turn
	Step string
}

func (s *Server) checkActivity(tx *store.Tx, c caller, in activityInput) (string, error) {
	var only store.Account
	if in.Agent != "" {
		var err error
		if only, err = s.office.Account(tx, in.Agent); err != nil {
			return "", err
		}
	}
	turns := slices.DeleteFunc(tx.BusyTurns(), func(t store.Turn) bool { return t.State != store.TurnRunning })
	if in.IncludeRecent {
		turns = append(turns, slices.DeleteFunc(tx.Turns(only.Name, defaultLimit), func(t store.Turn) bool { return t.State == store.TurnRunning })...)
	}
	var all []activity
	for _, turn := range turns {
		switch {
		case only.Name != "" && turn.Account != only.Name:
		case c.mayTail(tx, turn):
			step, _ := tx.LastStep(turn.ID)
			all = append(all, activity{turn, fmt.Sprintf("%.*s", defaultPreview, step.Text)})
		case c.work.Outsider == "":
			all = append(all, activity{Turn: turn})
		}
	}
	return text("activity", all[:min(len(all), maxLimit)]), nil
}

type tailInput struct {
	WorkerID int64 `json:"workerId"`
	Lines    int   `json:"lines,omitempty"`
}

func tailWorker(tx *store.Tx, c caller, in tailInput) (string, error) {
	turn, ok := tx.Turn(in.WorkerID)
	if !ok || !c.mayTail(tx, turn) {
		return "", fmt.Errorf("there is no turn %d whose steps you may see: check_activity shows them for each turn that you may", in.WorkerID)
	}
	events := tx.LatestEvents(turn.ID, store.Window{Limit: min(cmp.Or(max(in.Lines, 0), defaultLines), maxLimit)})
	slices.Reverse(events)
	return text("transcript", struct {
		Turn   store.Turn
		Events []store.Event
	}{turn, events}), nil
}
