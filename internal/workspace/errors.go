package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"agenticmail/hosts"
	"agenticmail/internal/text/lazy"
)

// The kinds of error that callers tell apart, with errors.Is. The text of each
// such error is worded for the user, and says what to do.
var (
	ErrMoved      = errors.New("the repository has moved")
	ErrBranchGone = errors.New("the branch was deleted")
	ErrDiskFull   = errors.New("the disk is full")
	ErrFilter     = errors.New("a filter cannot be applied")
	// ErrInTheWay means that something of the user's would be touched. The
	// operation can be repeated once they have removed it.
	ErrInTheWay    = errors.New("the user's work is in the way")
	ErrBaseMoved   = errors.New("the base has moved")
	ErrMarkers     = errors.New("conflict markers are left")
	ErrUncommitted = errors.New("the worktree has uncommitted changes")
	ErrTooLarge    = errors.New("the patch is too large")
	ErrNoForge     = errors.New("no program can open a pull request")
)

// problem is an error of one of those kinds.
type problem struct {
	kind error
	text string
}

func problemf(kind error, format string, args ...any) error {
	return &problem{kind, fmt.Sprintf(format, args...)}
}

func (p *problem) Error() string { return p.text }
func (p *problem) Unwrap() error { return p.kind }

// exitError is a command that ran and failed.
type exitError struct {
	command string
	hosts.Exit
}

func (e *exitError) Error() string {
	return fmt.Sprintf("%s: %.1000s", e.command, cmp.Or(strings.TrimSpace(e.Stderr), fmt.Sprint("exit status ", e.Code)))
}

// saidNo reports whether a command gave the answer "no", which is exit status 1.
func saidNo(err error) bool {
	failure, ok := errors.AsType[*exitError](err)
	return ok && failure.Code == 1
}

var (
	noSpace      = lazy.Regexp(`(?im): (no space left on device|dis[ck] quota exceeded)$|out of diskspace`)
	filterFailed = lazy.Regexp(`(?m)^fatal: .*(clean|smudge) filter .* failed|^error: .*subprocess .* failed`)
)

// explain gives an error of git's or of the file system its kind, if it has one.
func explain(err error) error {
	var stderr string
	if failure, ok := errors.AsType[*exitError](err); ok {
		stderr = failure.Stderr
	}
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), noSpace().MatchString(stderr):
		return errDiskFull(err)
	case filterFailed().MatchString(stderr):
		return problemf(ErrFilter, "a filter in your git settings failed: make it work in your own checkout, then try again (%v)", err)
	}
	return err
}

func errDiskFull(cause error) error {
	return problemf(ErrDiskFull, "the disk is full: free some space, then try again (%.300s)", cause)
}

// isFull reports whether the disk that holds dir has no block or no file left.
func isFull(dir string) bool {
	var disk unix.Statfs_t
	return unix.Statfs(dir, &disk) == nil && (disk.Blocks > 0 && disk.Bavail == 0 || disk.Files > 0 && disk.Ffree == 0)
}

// CheckSpace fails with ErrDiskFull if nothing more can be written in the worktree.
func (w Worktree) CheckSpace() error {
	if isFull(w.dir) {
		return errDiskFull(fmt.Errorf("no space is left in %s", w.dir))
	}
	return nil
}

// some lists the first few of many names.
func some(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
