// Package home knows where an installation keeps its files, and how to reach
// its daemon's socket. It uses the standard library alone, so that the mail
// hook stays small.
package home

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Env is the variable that names the home.
const Env = "AGENTICMAIL_HOME"

// Dir is the absolute path of an installation's folder.
type Dir string

// Find returns the folder that Env names, or else ~/.agenticmail.
func Find() (Dir, error) {
	path, err := Resolve(cmp.Or(os.Getenv(Env), "~/.agenticmail"), "")
	if err != nil {
		return "", fmt.Errorf("cannot find the agenticmail folder: %w; set %s to its full path", err, Env)
	}
	return Dir(path), nil
}

// Resolve makes a path that a person wrote absolute. A leading ~ is their own
// folder, and a relative path starts from base, or from the current folder if
// base is empty.
func Resolve(path, base string) (string, error) {
	if path == "~" || strings.HasPrefix(path, "~/") {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = filepath.Join(user, path[1:])
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	return filepath.Abs(path)
}

// ConfigFile is the operator's settings, which need not exist.
func (d Dir) ConfigFile() string { return filepath.Join(string(d), "config.toml") }

// Private is the folder that sandboxed turns cannot read.
func (d Dir) Private() string { return filepath.Join(string(d), "private") }

// Store is the SQLite database.
func (d Dir) Store() string { return filepath.Join(d.Private(), "store.db") }

// Socket is where the daemon listens for the operator. Reach it with Dial.
func (d Dir) Socket() string { return filepath.Join(d.Private(), socketName) }

// LockFile is locked for as long as a daemon runs.
func (d Dir) LockFile() string { return filepath.Join(d.Private(), "daemon.lock") }

// LaneLock is locked for as long as a process works in a lane's workspace.
func (d Dir) LaneLock(name string) string { return filepath.Join(d.Private(), "locks", name) }

// GitLocks holds the locks that keep the daemon's git commands apart.
func (d Dir) GitLocks() string { return filepath.Join(d.Private(), "git") }

// HostCheck is the record of the latest check of a host's CLI.
func (d Dir) HostCheck(host string) string { return filepath.Join(d.Private(), "checks", host+".json") }

// LogFile takes the output of a daemon that runs in the background.
func (d Dir) LogFile() string { return filepath.Join(d.Private(), "daemon.log") }

// ServiceEnv holds the environment of a daemon that a service manager runs.
func (d Dir) ServiceEnv() string { return filepath.Join(d.Private(), "service.env") }

// MailboxPassword is where a mailbox's password is kept by default.
func (d Dir) MailboxPassword(address string) string { return d.mailboxFile(address, ".password") }

// MailboxToken keeps a mailbox's OAuth sign-in.
func (d Dir) MailboxToken(address string) string { return d.mailboxFile(address, ".token") }

func (d Dir) mailboxFile(address, extension string) string {
	return filepath.Join(d.Private(), strings.ReplaceAll(address, "/", "-")+extension)
}

// SetupRecord is what the last run of setup chose.
func (d Dir) SetupRecord() string { return filepath.Join(d.Private(), "setup.json") }

// Roles is the folder of the operator's own roles, which need not exist.
func (d Dir) Roles() string { return filepath.Join(string(d), "roles") }

// Workspace is an agent's default workspace.
func (d Dir) Workspace(name string) string { return filepath.Join(string(d), "workspaces", name) }

// Team holds a team's worktrees.
func (d Dir) Team(name string) string { return filepath.Join(string(d), "teams", name) }

// Cache is a folder that an agent's builds keep between turns.
func (d Dir) Cache(name string) string { return filepath.Join(string(d), "caches", name) }

// Scratch holds the files of running turns and commands. A daemon empties it when it starts.
func (d Dir) Scratch() string { return filepath.Join(d.Private(), "turns") }

// Worktree is the checkout of a thread's lane.
func (d Dir) Worktree(lane string) string { return filepath.Join(string(d), "worktrees", lane) }

// Outputs holds a folder for each command whose output `ask --run` has kept.
func (d Dir) Outputs() string { return filepath.Join(string(d), "outputs") }

// Sessions holds the sessions of a host that keeps them here, and not in its CLI's own folder.
func (d Dir) Sessions(host string) string { return filepath.Join(d.Private(), "sessions", host) }

// TurnFolders is where a workspace keeps its turns' attachments and outboxes.
const TurnFolders = ".agenticmail"

// TurnFolder is one turn's, relative to the workspace.
func TurnFolder(turn int64) string { return fmt.Sprint(TurnFolders, "/", turn) }

// Place tells this installation from the others that share its database.
func (d Dir) Place() string {
	machine, _ := os.Hostname() // a machine with no name is still told apart by the folder
	return machine + ":" + string(d)
}

// Make creates the home and its private folder, for their owner alone.
func (d Dir) Make() error {
	if err := os.MkdirAll(d.Private(), 0o700); err != nil {
		return fmt.Errorf("%w; set %s to a folder that you can write to", err, Env)
	}
	// The folder's mode is all that guards the socket, so one that was made
	// by hand or restored from a copy is closed too.
	return os.Chmod(d.Private(), 0o700) //nolint:gosec // a folder needs its search bit
}
