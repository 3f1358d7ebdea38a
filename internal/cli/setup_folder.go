package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/store"
	"agenticmail/personas"
)

// usualCommands are what setup suggests for a repository that has a certain file.
var usualCommands = []struct{ file, setup, verify string }{
	{"go.mod", "", "go test ./..."},
	{"Cargo.toml", "", "cargo test"},
	{"package-lock.json", "npm ci", "npm test"},
}

// askFolder sets where an agent works: in a folder, or on branches of a repository.
func (s *setup) askFolder(ctx context.Context, p *personas.Persona) error {
	if p.Repo != "" {
		return s.askRepo(ctx, p)
	}
	own, before, typed := s.cfg.Folder(s.home, p.Name, p.Host, personas.Persona{}), p.Workspace, !s.given("workspace")
	err := s.prompt("workspace", "The folder that it works in, such as a repository", cmp.Or(before, own), func(answer string) (err error) {
		if p.Workspace = ""; answer != "" && (answer != own || answer == before) {
			p.Workspace, err = existingFolder(answer)
		}
		return err
	})
	if err != nil || !typed || p.Workspace == before || !hasFile(p.Workspace, ".git") {
		return err
	}
	// A yes is what --repo says, in place of --workspace.
	if yes, err := s.confirm("branches", "Give each thread a branch of its own, which you merge by replying?", true); err != nil || !yes {
		return err
	}
	p.Repo, p.Workspace = p.Workspace, ""
	for _, usual := range usualCommands {
		if hasFile(p.Repo, usual.file) {
			p.Setup, p.Verify = cmp.Or(p.Setup, usual.setup), cmp.Or(p.Verify, usual.verify)
		}
	}
	if err := s.acceptRepo(ctx, p, p.Repo); err != nil {
		s.warn(err)
		return s.askRepo(ctx, p)
	}
	return s.askCommands(p)
}

func (s *setup) askRepo(ctx context.Context, p *personas.Persona) error {
	if err := s.prompt("repo", "The repository that it works on", p.Repo, func(answer string) error { return s.acceptRepo(ctx, p, answer) }); err != nil {
		return err
	}
	return s.askCommands(p)
}

func (s *setup) acceptRepo(ctx context.Context, p *personas.Persona, answer string) (err error) {
	if p.Repo, err = existingFolder(answer); err != nil {
		return err
	}
	return accounts.FindRepo(ctx, s.agent.offline, &store.Account{Kind: store.Agent, Persona: *p}, personas.Persona{})
}

func (s *setup) askCommands(p *personas.Persona) error {
	ask := func(flag, question string, command *string) error {
		return s.prompt(flag, question, cmp.Or(*command, "none"), func(answer string) error {
			if *command = answer; strings.EqualFold(answer, "none") {
				*command = ""
			}
			return nil
		})
	}
	if err := ask("setup", "The command that prepares a new checkout", &p.Setup); err != nil {
		return err
	}
	return ask("verify", "The command that runs its tests", &p.Verify)
}

func hasFile(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return dir != "" && err == nil
}
