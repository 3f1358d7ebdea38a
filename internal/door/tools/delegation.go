package tools

import (
	"context"
	"errors"
	"fmt"

	"agenticmail/hosts"
	"agenticmail/internal/admin/jobs"
	"agenticmail/personas"
)

// delegation has no folder: a job runs in its session's own.
type delegation struct {
	To      string `json:"to,omitempty" alias:"host" jsonschema:"a host or an agent"`
	Text    string `json:"text,omitempty" alias:"prompt" jsonschema:"the whole brief"`
	Role    string `json:"role,omitempty" jsonschema:"such as explorer, reviewer, executor"`
	Model   string `json:"model,omitempty"`
	Effort  string `json:"effort,omitempty"`
	Access  string `json:"access,omitempty" jsonschema:"read-only or workspace-write"`
	Tier    string `json:"tier,omitempty" jsonschema:"fast or flex, only if the user asks"`
	Timeout string `json:"timeout,omitempty" jsonschema:"such as 20m"`
	Resume  string `json:"resume,omitempty" jsonschema:"a job's id, in place of to; text is then a hint"`
}

// addDelegation offers sessions the ask tool. A turn has none: its sandbox and
// its folder are its account's, and it cannot choose others.
func (s *Server) addDelegation() {
	add(s, spec{
		Name: "ask", Sessions: true,
		Description: "Run one job in this folder on another coding agent, and get only its result. It is read-only unless role or access says otherwise.",
	}, s.delegate)
}

func (s *Server) delegate(ctx context.Context, c caller, in delegation) (string, error) {
	job, err := s.startJob(ctx, c, in)
	if err != nil {
		return "", err
	}
	if job.Waiting != "" {
		return fmt.Sprintf("%s cannot start yet: %s\nIt stands, and its result will arrive as mail, so do not ask again.", job.ID, job.Waiting), nil
	}
	result, err := s.awaitAnswer(ctx, c, job.Request, maxWait)
	if err != nil {
		return "", fmt.Errorf("%w\nask with resume %q continues the job", err, job.ID)
	}
	return result, nil
}

func (s *Server) startJob(ctx context.Context, c caller, in delegation) (jobs.Job, error) {
	settings := jobs.JobSettings{Role: in.Role, Model: in.Model, Effort: in.Effort, Access: hosts.Access(in.Access), ServiceTier: in.Tier}
	var timeout personas.Duration
	if in.Timeout != "" {
		if err := timeout.UnmarshalText([]byte(in.Timeout)); err != nil {
			return jobs.Job{}, err
		}
	}
	if in.Resume == "" {
		settings.Timeout = timeout
		return jobs.AskAs(ctx, s.admin, c.Sender, jobs.NewJob{To: in.To, Text: in.Text, Folder: c.Dir, JobSettings: settings})
	}
	if settings != (jobs.JobSettings{}) {
		return jobs.Job{}, errors.New("a resumed job keeps its settings: give only text and timeout with resume")
	}
	return jobs.ResumeAs(ctx, s.admin, c.Sender, jobs.Resumption{ID: in.Resume, Hint: in.Text, Timeout: timeout})
}
