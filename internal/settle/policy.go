package settle

import (
	"fmt"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

// The kinds of failure that the dispatcher finds, beside those that hosts report.
const (
	Timeout hosts.FailureKind = "timeout"
	Stuck   hosts.FailureKind = "stuck"
	// Stopped is an interruption that the operator asked for.
	Stopped hosts.FailureKind = "stopped"
	// Misfit is a final message that does not fit the request's output schema.
	Misfit hosts.FailureKind = "misfit"
)

// OfHost reports whether a failure is the host's or its service's, and so would meet any mail.
func OfHost(kind hosts.FailureKind) bool {
	return kind == hosts.Outage || kind == hosts.Limited || kind == hosts.Unavailable
}

const (
	maxAttempts      = 3
	maxInterruptions = 20
	maxOutage        = 24 * time.Hour

	// Mail that waits is tried at least this often. A try that reaches the CLI
	// leaves its prompt in the session, so those are the rarest.
	maxBusyPause   = 30 * time.Second
	maxSignInPause = time.Minute
	maxOutagePause = 15 * time.Minute
	maxResetPause  = time.Hour

	// An outage may be the mail's or its session's own, once the service has
	// come back this often for other mail, or once it has lasted this long.
	suspectRecoveries = 3
	suspectOutage     = time.Hour
)

// situation is all that decides what follows a failure for one mail.
type situation struct {
	hosts.Failure
	// tries are the mail's earlier ones.
	tries store.Tries
	// resumed is the session that the turn resumed, if any.
	resumed string
	// progressed is set if the model answered at some step of the turn.
	progressed   bool
	started, now time.Time
	backoff      time.Duration
	// waited is how long the host has failed in this way or, for a busy session, the request has been open.
	waited time.Duration
}

// pause is the time until the next try. It grows with the wait so far.
func (s situation) pause(waited, most time.Duration) time.Time {
	return s.now.Add(min(s.backoff+waited/2, most))
}

// sessionFate is what becomes of a failed turn's session. The zero value keeps it.
type sessionFate int

const (
	// sessionSetAside comes back if the mail fails in the same way on a new one.
	sessionSetAside sessionFate = iota + 1
	sessionDropped
)

// remedy is what follows a failure for one mail. With no outcome, it runs again.
type remedy struct {
	outcome store.Outcome
	// why adds to the failure's own words when giving up.
	why     string
	tries   store.Tries
	session sessionFate
	// hostRetry is set if the host is to blame, and says when it is next tried.
	hostRetry time.Time
}

// decide is the table of failures.
func decide(s situation) remedy {
	r := remedy{tries: s.tries}
	switch s.Kind {
	case hosts.Outage:
		return decideOutage(s)
	case hosts.Limited:
		r.hostRetry = s.pause(s.waited, maxOutagePause)
		if s.ResetAt.After(s.now) { // a limit can end early, as when credit is bought
			r.hostRetry = s.pause(s.waited, min(s.ResetAt.Sub(s.now), maxResetPause))
		}
	case hosts.Unavailable:
		r.hostRetry = s.pause(s.waited, maxSignInPause)
	case hosts.SessionBusy:
		r.tries.NotBefore = s.pause(s.waited, maxBusyPause)
	case hosts.SessionLost, hosts.ContextFull:
		if r.session = sessionDropped; s.resumed == "" {
			r.outcome, r.why = store.GaveUp, "on a new session"
		}
	case hosts.BadRequest:
		if s.resumed != "" && s.tries.OldSession == "" {
			r.session, r.tries.OldSession = sessionSetAside, s.resumed
		} else if r.outcome = store.GaveUp; s.resumed == "" {
			r.session = sessionDropped // the mail stays in its history, and would fail later mail
		}
	case Stopped, hosts.Unconfined:
	case hosts.Interrupted:
		if r.tries.Interruptions++; r.tries.Interruptions > maxInterruptions {
			r.outcome, r.why = store.GaveUp, fmt.Sprintf("interrupted more than %d times", maxInterruptions)
		}
	case Timeout:
		r.outcome = store.TimedOut
	case Stuck:
		r.outcome = store.Stuck
	case hosts.Rejected, post.TurnLimit, post.DailyLimit:
		r.outcome = store.GaveUp
	default:
		if r.tries.Attempts++; r.tries.Attempts >= maxAttempts {
			r.outcome, r.why = store.GaveUp, fmt.Sprintf("after %d attempts", maxAttempts)
		} else if s.Kind != Misfit {
			r.tries.NotBefore = s.now.Add(s.backoff << s.tries.Attempts)
		}
	}
	return r
}

// decideOutage spends no attempt. The service gives the same error whether it is
// down or chokes on one request, so only time and other mail tell them apart.
func decideOutage(s situation) remedy {
	r := remedy{tries: s.tries}
	if r.tries.OutageSince.IsZero() {
		r.tries.OutageSince = s.now
	} else if untried := s.started.Sub(s.tries.NotBefore); untried > maxOutagePause {
		r.tries.OutageSince = r.tries.OutageSince.Add(untried) // as when the machine slept, or the agent was stopped
	}
	waited, alone := s.now.Sub(r.tries.OutageSince), s.tries.Recoveries >= suspectRecoveries
	switch {
	case (alone || waited >= suspectOutage) && s.resumed != "" && s.tries.OldSession == "" && !s.progressed:
		r.session, r.tries.OldSession = sessionSetAside, s.resumed
	case waited >= maxOutage:
		r.outcome, r.why = store.GaveUp, "for a whole day"
	default:
		if r.tries.NotBefore = s.pause(waited, maxOutagePause); !alone {
			r.hostRetry = r.tries.NotBefore
		}
	}
	return r
}
