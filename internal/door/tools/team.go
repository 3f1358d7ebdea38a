package tools

import (
	"agenticmail/internal/flow/team"
	"agenticmail/internal/store"
)

func (s *Server) addTeamwork() {
	addStepAs(s, spec{Name: "add_tasks", Description: "Add tasks for your team's workers. Only for a team's lead or reviewer.", Turns: true, Effect: records}, proposeTasks)
}

type proposals struct {
	Tasks []team.Proposal `json:"tasks"`
}

func proposeTasks(tx *store.Tx, c caller, in proposals) (string, error) {
	return team.Propose(tx, c.Sender, in.Tasks)
}
