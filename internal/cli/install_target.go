package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"agenticmail/hosts"
	"agenticmail/internal/setup/install"
)

// withScope gives a command the --scope flag. project becomes the project's folder, or empty for the user's own files.
func withScope(cmd *cobra.Command, project *string) *cobra.Command {
	cmd.Flags().Func("scope", "`user|project`: all your sessions (the default), or those in the current folder", func(value string) (err error) {
		switch value {
		case "user":
			*project = ""
		case "project":
			*project, err = os.Getwd()
		default:
			err = errors.New("use user or project")
		}
		return err
	})
	return cmd
}

// installTarget names a host's files at one scope, and the programs that they are to run.
func (a *app) installTarget(host, project string) (install.Target, error) {
	cfg, err := a.loadConfig()
	if err != nil {
		return install.Target{}, err
	}
	installer, ok := a.hosts.Make(cfg)[host].(hosts.Installer)
	if !ok {
		return install.Target{}, fmt.Errorf("this program cannot install into %s", host)
	}
	target := install.Target{
		Home: a.home, Host: installer, Project: project,
		Program: companionProgram("agenticmail"), Hook: companionProgram("agenticmail-mail-hook"),
	}
	if target.Program == "" {
		return target, errors.New("the agenticmail program is neither beside this one nor on PATH: `make install` installs them together")
	}
	return target, nil
}

// companionProgram finds another of our programs beside this one, or else on PATH.
func companionProgram(name string) string {
	self, _ := os.Executable() // PATH may still have it.
	for _, candidate := range []string{filepath.Join(filepath.Dir(self), name), name} {
		if path, err := exec.LookPath(candidate); err == nil && filepath.IsAbs(path) {
			return path
		}
	}
	return ""
}
