package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/jobs"
	"agenticmail/internal/admin/turns"
	"agenticmail/internal/door/api"
	"agenticmail/internal/text/term"
)

const agentsFile = "AGENTS.md"

func (a *app) initRepo() *cobra.Command {
	in := jobs.NewJob{ModelTier: "standard", JobSettings: jobs.JobSettings{Role: plainRole, Access: hosts.ReadOnly}}
	cmd := a.withJSON(a.command("init [DIR]", "Have an agent read a repository, and write its AGENTS.md", 0, 1, func(ctx context.Context, args []string) (err error) {
		if _, err := in.Persona(); err != nil {
			return exit{exitUsage, err}
		}
		if in.Folder, err = filepath.Abs(optional(args, 0)); err != nil {
			return err
		}
		if err := cmp.Or(refuseInTurn(), checkForAgentsFile(in.Folder)); err != nil {
			return err
		}
		if in.To == "" {
			if in.To, err = a.readyHost(ctx); err != nil {
				return err
			}
		}
		in.Text = brief("init", nil)
		job, err := callStarted(ctx, a, api.Ask, in)
		if err != nil {
			return err
		}
		remark("%s on %s reads %s. If this ends early, no file is written, and `agenticmail ask --resume %[1]s` prints the draft.", job.ID, job.Host, in.Folder)
		return a.awaitJob(ctx, job, func(job jobs.Job, last turns.Update) error { return a.saveDraft(in.Folder, job, last) })
	}))
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&in.To, "host", "", "the `host` that does the reading, if not the first that is ready")
	flags.StringVar(&in.Model, "model", "", "the `model`, if not that of the standard tier")
	flags.StringVar(&in.Effort, "effort", "", "the reasoning `effort`")
	flags.DurationVar((*time.Duration)(&in.Timeout), "timeout", 0, "how long the job may take, such as 20m")
	return cmd
}

func (a *app) readyHost(ctx context.Context) (string, error) {
	now, err := callStarted(ctx, a, api.Brief, admin.None{})
	if err != nil {
		return "", err
	}
	// An optional host would give the job the network, which nobody has asked for.
	if i := slices.IndexFunc(now.Hosts, func(h admin.Host) bool { return h.Ready() && slices.Contains(a.hosts.Main(), h.Name) }); i >= 0 {
		return now.Hosts[i].Name, nil
	}
	return "", errors.New("no host is ready: `agenticmail status` says what each needs, and --host waits for one")
}

// checkForAgentsFile refuses a folder that has the file in any letter case, or that could not get one.
func checkForAgentsFile(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(entries, func(e os.DirEntry) bool { return strings.EqualFold(e.Name(), agentsFile) }); i >= 0 {
		return fmt.Errorf("%s exists, and is left as it is: move it away to get a new one", filepath.Join(dir, entries[i].Name()))
	}
	if !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() != ".git" }) {
		return fmt.Errorf("%s has no files to describe: name the repository's folder", dir)
	}
	if err := unix.Access(dir, unix.W_OK); err != nil {
		return fmt.Errorf("cannot write in %s: %w", dir, err)
	}
	return nil
}

func (a *app) saveDraft(dir string, job jobs.Job, last turns.Update) error {
	draft := document(answerText(last))
	if draft == "" {
		return fmt.Errorf("%s gave no draft, so no file is written: `agenticmail tail %[1]s` shows what it did", job.ID)
	}
	file := filepath.Join(dir, agentsFile)
	err := checkForAgentsFile(dir)
	if err == nil {
		err = saveFile(file, []byte(draft+"\n"))
	}
	if err != nil {
		return fmt.Errorf("%w\n`agenticmail ask --resume %s` prints the draft", err, job.ID)
	}
	return a.present(struct {
		jobResult
		File string `json:"file"`
	}{jobResult{Job: job, Result: draft}, file}, func() {
		a.say("Wrote %s. Check it before you commit it: its commands have not been tried.", term.Clean(file))
	})
}

// wrapped matches a document that a model has put in a code fence, perhaps with a remark on either side.
var wrapped = regexp.MustCompile("(?is)\\A(?:(?:[^#`]|`[^`#])*\n)?`{3,}(?:markdown|md)\n(.*\n)?`{3,}(?:\n.*)?\\z|\\A`{3,}\n(.*\n)?`{3,}\\z")

// heading tells a document from an excuse for one.
var heading = regexp.MustCompile(`(?im)^(?:#{1,6} |={3,}$|-{3,}$|<h[1-6])`)

// document gives the markdown of an answer, or nothing if it is no document.
func document(answer string) string {
	answer = strings.TrimSpace(term.Clean(answer))
	if parts := wrapped.FindStringSubmatch(answer); parts != nil {
		answer = parts[1] + parts[2]
	}
	if !heading.MatchString(answer) {
		return ""
	}
	return strings.TrimSpace(answer)
}
