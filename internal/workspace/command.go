package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/sys/environ"
)

const (
	// maxOutput bounds what is read of one command's output.
	maxOutput = 256 << 20
	// commandTimeout ends a command that hangs, as on a silent remote.
	commandTimeout = 15 * time.Minute
	// committer is the name on the daemon's commits and reflog entries.
	committer = "agenticmail"
)

// errOutputCut comes with the start of an output that was past its limit.
var errOutputCut = errors.New("git printed more than the daemon reads")

// overrides are keys and values in turn, and beat the user's own settings.
var overrides = []string{
	"core.hooksPath", os.DevNull, "core.fsmonitor", "false", "submodule.recurse", "false",
	"gc.auto", "0", "maintenance.auto", "false", "credential.interactive", "false",
	"core.quotePath", "false", "i18n.commitEncoding", "UTF-8", "i18n.logOutputEncoding", "UTF-8", "log.showSignature", "false",
	"worktree.useRelativePaths", "false", "core.filesRefLockTimeout", "1000",
	// The store names a commit as soon as it is made, so it must be on disk by then.
	"core.fsync", "committed", "core.fsyncMethod", "batch",
}

// repositoryVariables tie git to one repository. The daemon has them if it was started from a git hook or alias.
var repositoryVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES",
	"GIT_NAMESPACE", "GIT_PREFIX", "GIT_CONFIG", "GIT_CONFIG_PARAMETERS", "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE", "GIT_DIFF_OPTS",
}

// command is how to run git, or another program, in one place.
type command struct {
	program, dir string
	env          environ.List
	// lock keeps a command from overlapping another, even one that a killed daemon left dying.
	lock  string
	input string
	limit int64
}

// newCommand runs git in dir with the user's settings and credentials, but never a prompt.
func newCommand(env environ.List, dir string) command {
	c := command{program: "git", dir: dir, env: env.Without(repositoryVariables...), limit: maxOutput}
	// A relative entry would name a folder of the worktree.
	path := slices.DeleteFunc(filepath.SplitList(c.env.Get("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
	return c.with(
		"PATH="+strings.Join(path, string(filepath.ListSeparator)), "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0",
		"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never",
		"GIT_COMMITTER_NAME="+committer, "GIT_COMMITTER_EMAIL="+committer+"@localhost",
	).set(overrides...)
}

// with adds to the environment, replacing entries of the same names.
func (c command) with(entries ...string) command {
	for name, value := range environ.List(entries).All() {
		c.env = c.env.With(name, value)
	}
	return c
}

// set overrides git settings, given as keys and values in turn.
func (c command) set(settings ...string) command {
	n, _ := strconv.Atoi(c.env.Get("GIT_CONFIG_COUNT")) // unset means none
	var entries []string
	for pair := range slices.Chunk(settings, 2) {
		entries = append(entries, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", n, pair[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", n, pair[1]))
		n++
	}
	return c.with(append(entries, "GIT_CONFIG_COUNT="+strconv.Itoa(n))...)
}

func (c command) under(lock string) command {
	c.lock = lock
	return c
}

func (c command) reading(input string) command {
	c.input = input
	return c
}

// readingPaths gives the command a list that is separated by NULs.
func (c command) readingPaths(paths []string) command {
	return c.reading(strings.Join(paths, "\x00") + "\x00")
}

// capture runs the command and gives its output, even if it fails.
func (c command) capture(ctx context.Context, args ...string) (stdout, stderr string, err error) {
	name := c.program + " " + args[0]
	limited, stop := context.WithTimeout(ctx, commandTimeout)
	defer stop()
	process, err := hosts.Start(limited, hosts.Program{
		Path: c.program, Args: args, Env: c.env, Dir: c.dir, Stdin: []byte(c.input), Leash: hosts.Leash{Lock: c.lock},
	})
	if err != nil {
		return "", "", explain(err)
	}
	var output strings.Builder
	size, err := io.Copy(&output, io.LimitReader(process.Stdout, c.limit+1))
	if size > c.limit {
		stop()
	}
	exit := process.Wait()
	switch {
	case ctx.Err() != nil:
		return "", "", ctx.Err()
	case size > c.limit:
		err = fmt.Errorf("%s: %w", name, errOutputCut)
	case exit.Stopped:
		err = fmt.Errorf("%s did not finish within %v", name, commandTimeout)
	case exit.Code > 1 && isFull(c.dir):
		err = errDiskFull(&exitError{name, exit}) // where a checkout fails, git does not say why
	case exit.Code != 0:
		err = explain(&exitError{name, exit})
	}
	return output.String(), exit.Stderr, err
}

// run gives the command's output without its last newline.
func (c command) run(ctx context.Context, args ...string) (string, error) {
	output, _, err := c.capture(ctx, args...)
	return strings.TrimSuffix(output, "\n"), err
}

// do runs a command whose output is of no interest.
func (c command) do(ctx context.Context, args ...string) error {
	_, err := c.run(ctx, args...)
	return err
}

// ask runs a command that answers yes or no by its exit status.
func (c command) ask(ctx context.Context, args ...string) (bool, error) {
	err := c.do(ctx, args...)
	if saidNo(err) {
		return false, nil
	}
	return err == nil, err
}

// list runs a command whose output is separated by NULs.
func (c command) list(ctx context.Context, args ...string) ([]string, error) {
	output, _, err := c.capture(ctx, args...)
	return splitList(output), err
}

func splitList(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return r == 0 })
}

// attribute gives the value that one of git's attributes has for each path.
func (c command) attribute(ctx context.Context, name string, paths []string) (map[string]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	output, err := c.readingPaths(paths).run(ctx, "check-attr", "-z", "--stdin", name)
	values := map[string]string{}
	for entry := range slices.Chunk(strings.Split(output, "\x00"), 3) {
		if len(entry) == 3 {
			values[entry[0]] = entry[2]
		}
	}
	return values, err
}

// updateIndex applies one of update-index's actions to paths, and names those that git refuses to hold.
func (c command) updateIndex(ctx context.Context, action string, paths []string) (refused []string, err error) {
	if len(paths) == 0 {
		return nil, nil
	}
	_, stderr, err := c.readingPaths(paths).capture(ctx, "update-index", action, "--replace", "-z", "--stdin")
	for line := range strings.SplitSeq(stderr, "\n") {
		if path, ok := strings.CutPrefix(line, "Ignoring path "); ok {
			refused = append(refused, path)
		}
	}
	return refused, err
}
