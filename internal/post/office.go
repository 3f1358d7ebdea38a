// Package post is the one way in. Whichever door a mail came by, post finds
// its recipients and its thread, weighs its sender, decides who wakes, and
// opens or closes the requests that it stands for.
//
// Everything here works inside the caller's transaction, so that a mail, its
// wakes and whatever else the caller records are one commit.
package post

import (
	"sync/atomic"

	"agenticmail/internal/config"
	"agenticmail/internal/store"
)

// Office applies the rules under the daemon's current settings.
type Office struct {
	Store  *store.Store
	config atomic.Pointer[config.Config]
}

// New returns the office for a store.
func New(s *store.Store, cfg *config.Config) *Office {
	o := &Office{Store: s}
	o.config.Store(cfg)
	return o
}

// Config is the daemon's current settings. Callers do not change it.
func (o *Office) Config() *config.Config { return o.config.Load() }

// Reconfigure applies new settings to the mail and turns that follow.
func (o *Office) Reconfigure(cfg *config.Config) { o.config.Store(cfg) }

// Sender is a local account that sends mail, and on whose behalf.
type Sender struct {
	Account string
	// Turn is the sending turn, if any. Its mail is refused once it has ended.
	Turn int64
	// Bridge is set when an interactive session sends. Answers go there.
	Bridge string
}

// Terms are what a sender wants of the requests that a mail opens.
type Terms struct {
	// NoAnswer wakes the recipients without owing the sender an answer.
	NoAnswer bool
	// OutputSchema is a JSON Schema that the answer must fit.
	OutputSchema string
}

// Receipt says what became of a mail.
type Receipt struct {
	// Mail has no id if every recipient had it already.
	Mail       store.Mail
	Deliveries []store.Delivery
	Outgoing   []store.Outgoing
}
