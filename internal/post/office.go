// Package post is the one way in. Whichever door a mail came by, post finds
// its recipients and its thread, checks its sender, decides who wakes, and
// opens or closes the requests that it stands for.
//
// Everything here works inside the caller's transaction, so that a mail, its
// wakes and whatever else the caller records are one commit.
package post

import (
	"time"

	"agenticmail/internal/config"
	"agenticmail/internal/email"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

// Office applies the rules under the daemon's current settings.
type Office struct {
	config *config.Live
	Flows
}

// Flows is what the packages above this one do about mail. Set it before the office takes any.
type Flows struct {
	Commands []Command
	Plans    Plans
	// TeamReply acts on what the operator said in reply to a team's report, and gives the answer.
	TeamReply func(tx *store.Tx, report store.Notice, reply *email.Mail) string
	// Ending answers a request that is given up, if its work has more to report than
	// the usual mail says. It reports whether it has.
	Ending func(tx *store.Tx, o *Office, r store.Request, outcome store.Outcome, cause Cause) (answered bool, err error)
}

// New returns an office.
func New(cfg *config.Live) *Office { return &Office{config: cfg} }

// Backoff is the wait before a failed turn's second attempt.
func (o *Office) Backoff() time.Duration { return time.Duration(o.config.Get().Dispatcher.Backoff) }

// Sender is a local account that sends mail, and on whose behalf.
type Sender struct {
	Account string
	// Turn is the sending turn, if any. Its mail is refused once it has ended.
	Turn int64
	// Bridge is set when an interactive session sends. Answers go there.
	Bridge string
	// Folder is such a session's, as a real path. Only sessions there are told the answers.
	Folder string
}

// Take records that a tool call has shown the sender a mail.
func (s Sender) Take(tx *store.Tx, delivery int64) { work.Take(tx, delivery, s.Turn, s.Bridge) }

// Terms are what a sender wants of the requests that a mail opens.
type Terms struct {
	// NoAnswer wakes the recipients without owing the sender an answer.
	NoAnswer bool
	// OutputSchema is a JSON Schema that the answer must fit.
	OutputSchema string
	// Fits is a schema that the sender has checked this mail's own text against.
	Fits string
	// Presence is where the operator is while the work goes on, if that is known.
	Presence store.Presence
	// Token names the sender's API token, if that is for one agent alone.
	Token string
	// unproved is set for mail to someone whose reply will need a secret to prove it.
	unproved bool
	// deliver is where the operator wants the answer, if not in their inbox.
	deliver string
	// trigger names the one whose events the mail carries.
	trigger string
	// onBehalfOf and commit are set by HandOver.
	onBehalfOf *store.Request
	commit     string
}

// Receipt says what became of a mail.
type Receipt struct {
	// Mail has no id if every recipient had it already.
	Mail store.Mail
	// Those of Deliveries that are skipped have no id or uid.
	Deliveries []store.Delivery
	Outgoing   []store.Outgoing
	// Answer is what the daemon replied, if the mail was to its own address.
	Answer string
}
