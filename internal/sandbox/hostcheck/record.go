package hostcheck

import (
	"fmt"
	"time"

	"agenticmail/hosts"
)

// Result is how a check ended.
type Result string

// The results. With none, the CLI has not been checked.
const (
	Passed Result = "passed"
	// Failed stands until the CLI changes, or the operator asks for another check.
	Failed Result = "failed"
	// Inconclusive proved nothing, as when it timed out. It is tried again.
	Inconclusive Result = "inconclusive"
	// Unproved is a check that proved nothing, on a machine where none has ever passed or failed.
	// The CLI may be a wrapper that cannot be scripted, so turns run. It stands until the CLI changes.
	Unproved Result = "unproved"
	// NoShell means that no sandbox has ever started on this machine. Commands are
	// refused, so turns may run. It is tried again.
	NoShell Result = "no-shell"
)

// Record is the latest check of a host's CLI.
type Record struct {
	Result  Result    `json:"result"`
	Version string    `json:"version,omitempty"`
	At      time.Time `json:"at"`
	Fault   string    `json:"fault,omitempty"`
	// Good is the last version that passed.
	Good string `json:"good,omitempty"`
	// Tries counts the checks of this program in a row that are to be tried again, and RetryAt is the next.
	Tries   int       `json:"tries,omitempty"`
	RetryAt time.Time `json:"retryAt,omitzero"`
}

// quietTries are the inconclusive checks that are not yet news for the operator.
const quietTries = 2

// stands reports whether no further check is due.
func (r Record) stands() bool {
	return r.Result != "" && (r.RetryAt.IsZero() || r.RetryAt.After(time.Now()))
}

func (r Record) proved() bool { return r.Result == Passed || r.Result == Failed }

// Holds reports whether sandboxed work has to wait.
func (r Record) Holds() bool { return r.Result == Failed || r.Result == Inconclusive }

// Summary says how the check ended. What comes before its first colon names only the version and the result.
func (r Record) Summary() string {
	subject := "the CLI"
	if r.Version != "" {
		subject = "version " + r.Version
	}
	switch r.Result {
	case Passed:
		return subject + " passed its check"
	case Failed:
		return subject + " failed its check: " + r.Fault
	default:
		return subject + " could not be checked: " + r.Fault
	}
}

// Fix tells the operator what to do about a CLI that has not passed.
func (r Record) Fix(host string) string {
	fix := "No version has passed on this machine."
	if r.Good != "" {
		fix = "The last version that passed is " + r.Good + "."
	}
	if r.Result == Unproved {
		return fix + fmt.Sprintf(" Turns run unchecked. If this CLI cannot use a scripted model, set `check = false` under [hosts.%s].", host)
	}
	if r.Result == Inconclusive {
		return fix + fmt.Sprintf(" The check is tried again by itself, and `agenticmail doctor` runs it now. To do without it, set `check = false` under [hosts.%s].", host)
	}
	return fix + " Install another, or fix the cause and run `agenticmail doctor`."
}

// Failure gives a record that holds work up as a turn's failure, and is otherwise nil.
func (r Record) Failure(host string) *hosts.Failure {
	if !r.Holds() {
		return nil
	}
	f := &hosts.Failure{Kind: hosts.Unconfined, Message: r.Summary(), Fix: r.Fix(host)}
	if r.Tries <= quietTries {
		f.ResetAt = r.RetryAt
	}
	return f
}
