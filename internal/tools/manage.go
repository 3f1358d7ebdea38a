package tools

import (
	"context"
	"fmt"
	"log/slog"

	"agenticmail/internal/admin"
	"agenticmail/internal/store"
	"agenticmail/personas"
)

// These are for interactive sessions alone, where a person can say no.
func (s *Server) addManaging() {
	Add(s, Spec{Name: "create_account", Description: "Make an agent that runs on this host.", Sessions: true, Effect: Records}, s.createAccount)
	manage(s, Spec{Name: "delete_agent", Description: "Delete an agent and its mail, for good.", Effect: Destroys}, s.admin.RemoveAccount, "is deleted")
	manage(s, Spec{Name: "stop_agent", Description: "End an agent's turn, and make its mail wait.", Effect: Destroys}, s.admin.StopAccount, "is stopped, and its mail waits")
	manage(s, Spec{Name: "resume_agent", Description: "Let a stopped agent run again.", Effect: Records}, s.admin.ResumeAccount, "runs again")
}

type createInput struct {
	Name string `json:"name"`
	Role string `json:"role,omitempty" jsonschema:"such as assistant, researcher, writer or reviewer"`
}

func (s *Server) createAccount(ctx context.Context, c Caller, in createInput) (string, error) {
	account, err := s.admin.AddAccount(ctx, admin.NewAccount{Persona: personas.Persona{Name: in.Name, Role: in.Role, Host: c.Host}})
	return fmt.Sprintf("%s is ready for mail, with the role %s on %s.", account.Address, account.Role, account.Host), err
}

type manageInput struct {
	Name   string `json:"name"`
	Reason string `json:"reason,omitempty"`
}

// manage offers one of the operator's operations, on agents only.
func manage[Out any](s *Server, spec Spec, do func(context.Context, admin.Named) (Out, error), outcome string) {
	spec.Sessions = true
	Add(s, spec, func(ctx context.Context, c Caller, in manageInput) (string, error) {
		account, err := s.admin.Account(ctx, admin.Named{Name: in.Name})
		if err != nil {
			return "", err
		}
		if account.Kind != store.Agent {
			return "", fmt.Errorf("%s is a %s, not an agent: only `agenticmail account` changes it", account.Name, account.Kind)
		}
		if _, err := do(ctx, admin.Named{Name: account.Name}); err != nil {
			return "", err
		}
		slog.Info("a session called "+spec.Name, "host", c.Host, "account", account.Name, "reason", in.Reason)
		return account.Name + " " + outcome + ".", nil
	})
}
