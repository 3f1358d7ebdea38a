package tools

import (
	"context"
	"strings"

	"agenticmail/internal/store"
	"agenticmail/internal/team"
)

func (s *Server) addTeamwork() {
	add(s, spec{Name: "add_tasks", Description: "Add tasks for your team's workers. Only for a team's lead or reviewer.", Turns: true, Effect: records}, s.proposeTasks)
}

type proposals struct {
	Tasks []team.Proposal `json:"tasks"`
}

func (s *Server) proposeTasks(ctx context.Context, c caller, in proposals) (string, error) {
	var ids []string
	err := s.office.Store.Write(ctx, func(tx *store.Tx) (err error) {
		ids, err = team.Propose(tx, c.Sender, in.Tasks)
		return err
	})
	return "These, and no others of yours, start after your final message: " + strings.Join(ids, ", "), err
}
