package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"net/mail"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"agenticmail/internal/home"
	"agenticmail/internal/setup/tomledit"
	"agenticmail/internal/text/spelling"
	"agenticmail/personas"
)

type key = tomledit.Key

// checker brings decoded values into their one form, and collects every fault
// so that the operator can fix them all at once.
type checker struct {
	dir       home.Dir
	document  *tomledit.Document
	hostNames []string
	faults    []error
}

func (c *checker) failAt(line int, message string) {
	c.faults = append(c.faults, fmt.Errorf("%s: line %d: %s", c.dir.ConfigFile(), line, message))
}

func (c *checker) fail(at key, format string, args ...any) {
	message := cmp.Or(withoutIndexes(at).String(), "it") + " " + fmt.Sprintf(format, args...)
	if c.document == nil { // the values are in no file yet
		c.faults = append(c.faults, errors.New(message))
		return
	}
	c.failAt(c.document.Line(c.document.Spelled(at)), message)
}

// withoutIndexes is for messages, whose line says which element is meant.
func withoutIndexes(at key) key {
	return slices.DeleteFunc(slices.Clone(at), func(part string) bool { return strings.Trim(part, "0123456789") == "" })
}

func (c *checker) written(at key) any { return c.document.Get(c.document.Spelled(at)) }

var (
	domainName  = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$`)
	bridgeWakes = []string{BridgeNotify, BridgeResume, BridgeOff}
)

const wantPostgres = "must be a URL such as postgres://user:password@host/database, or empty for SQLite"

func isPostgres(url string) bool {
	return strings.HasPrefix(url, "postgres://") || strings.HasPrefix(url, "postgresql://")
}

func (c *checker) file(f *file) {
	defaults := Default(nil)
	f.Node = cmp.Or(strings.TrimSpace(f.Node), defaults.Node)
	if f.Domain = cmp.Or(fold(f.Domain), defaults.Domain); !domainName.MatchString(f.Domain) {
		c.fail(key{"domain"}, "is %q; give the part of an address after the @, in ASCII, such as example.com", f.Domain)
	}
	if f.Database = strings.TrimSpace(f.Database); f.Database != "" && !isPostgres(f.Database) {
		c.fail(key{"database"}, wantPostgres)
	}
	if f.OperatorEmail != "" {
		c.address(key{"operator_email"}, &f.OperatorEmail)
	} else if f.ForwardToOperator {
		c.fail(key{"forward_to_operator"}, "needs operator_email, the address to forward to")
	}
	c.listeners(&f.Listen, &f.TLS)
	c.dispatcher(&f.Dispatcher)
	if f.BridgeWake != "" {
		c.choice(key{"bridge_wake"}, &f.BridgeWake, bridgeWakes)
		if c.written(key{"dispatcher", "bridge_wake"}) != nil && f.BridgeWake != f.Dispatcher.BridgeWake {
			c.fail(key{"bridge_wake"}, "differs from dispatcher.bridge_wake; remove one of them")
		}
		f.Dispatcher.BridgeWake = f.BridgeWake
	}
	c.hosts(&f.Config)
	c.mailboxes(f.Mailboxes)
	for i := range f.Notify {
		c.notify(key{"notify", strconv.Itoa(i)}, &f.Notify[i], f.OperatorEmail)
	}
}

func (c *checker) listeners(listen *Listen, tls *TLS) {
	c.path(key{"tls", "cert"}, &tls.Cert)
	c.path(key{"tls", "key"}, &tls.Key)
	if (tls.Cert == "") != (tls.Key == "") {
		c.fail(key{"tls"}, "needs both cert and key")
	}
	listener := func(name string, address *string) {
		if *address = strings.TrimSpace(*address); *address == "" {
			return
		}
		host, port, err := net.SplitHostPort(*address)
		switch {
		case err != nil || !isPort(port):
			c.fail(key{"listen", name}, `is %q; give a host and port, such as "127.0.0.1:2525", or "" to turn it off`, *address)
		case !isLoopback(host) && tls.Cert == "":
			c.fail(key{"listen", name}, "is %q, where passwords would cross the network in the clear; set cert and key under [tls], or listen on 127.0.0.1", *address)
		}
	}
	listener("smtp", &listen.SMTP)
	listener("imap", &listen.IMAP)
	listener("http", &listen.HTTP)
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}

func isLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

func (c *checker) dispatcher(d *Dispatcher) {
	at := key{"dispatcher"}
	c.choice(at.With("bridge_wake"), &d.BridgeWake, bridgeWakes)
	c.path(at.With("workspace"), &d.Workspace)

	count := func(name string, n int) {
		if n < 1 {
			c.fail(at.With(name), "must be 1 or more")
		}
	}
	count("max_concurrent", d.MaxConcurrent)
	count("max_wakes_per_thread", d.MaxWakesPerThread)
	count("max_wakes_per_origin", d.MaxWakesPerOrigin)
	count("max_hops", d.MaxHops)
	count("max_answers_per_hour", d.MaxAnswersPerHour)

	limit := func(name string, n float64) {
		if n < 0 || math.IsNaN(n) || math.IsInf(n, 0) {
			c.fail(at.With(name), "must be 0 or more; leave it out for no limit")
		}
	}
	limit("daily_tokens", float64(d.DailyTokens))
	limit("daily_cost", d.DailyCost)

	wait := func(name string, value personas.Duration) {
		// The decoder takes a bare number for nanoseconds, which nobody means.
		if _, bare := c.written(at.With(name)).(int64); value < 0 || bare && value != 0 {
			c.fail(at.With(name), "must be %s", aDuration)
		}
	}
	wait("drain", d.Drain)
	wait("backoff", d.Backoff)
	wait("coalesce", d.Coalesce)
	wait("ack_after", d.AckAfter)
	wait("keep_mail", d.KeepMail)

	period := func(name string, value personas.Duration) {
		if wait(name, value); value == 0 {
			c.fail(at.With(name), "must be longer than zero")
		}
	}
	period("lease", d.Lease)
	period("timeout", d.Timeout)
	period("stuck", d.Stuck)
	period("sweep", d.Sweep)
	period("wake_window", d.WakeWindow)
	period("patience", d.Patience)
	period("keep_transcripts", d.KeepTranscripts)
	period("keep_worktrees", d.KeepWorktrees)
}

func (c *checker) choice(at key, value *string, known []string) {
	if *value = fold(*value); !slices.Contains(known, *value) {
		c.fail(at, "cannot be %q; %s", *value, spelling.Hint(*value, known))
	}
}

func (c *checker) address(at key, value *string) {
	parsed, err := mail.ParseAddress(*value)
	if err != nil {
		c.fail(at, "is %q; give one mail address, such as me@example.com", *value)
		return
	}
	*value = fold(parsed.Address)
}

// path resolves a relative path from the home, since a daemon's current
// folder is a matter of chance.
func (c *checker) path(at key, value *string) {
	if *value == "" {
		return
	}
	var err error
	if *value, err = home.Resolve(*value, string(c.dir)); err != nil {
		c.fail(at, "cannot be resolved: %v; give the full path", err)
	}
}
