package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/sandbox/hostcheck"
)

// Host is a host that this node runs.
type Host struct {
	Name string `json:"name"`
	hosts.Readiness
	// Waiting says why its turns have been failing, until one succeeds.
	Waiting string `json:"waiting,omitempty"`
	// Check is the latest of the CLI as it is now, if it has had one.
	Check hostcheck.Record `json:"check,omitzero"`
	// Limits say how much of its subscription is used, as of its last turn.
	Limits []hosts.Limit `json:"limits,omitempty"`
}

// State is "ready", or what keeps the host from being so.
func (h Host) State() string {
	switch {
	case !h.Found:
		return "not installed"
	case !h.SignedIn:
		return "not signed in"
	case h.Waiting != "":
		return "waiting"
	default:
		return "ready"
	}
}

// Ready reports whether the host can run a turn, as far as is known.
func (h Host) Ready() bool { return h.State() == "ready" }

// Checked describes Check, unless Waiting does.
func (h Host) Checked() string {
	if h.Check.Result == "" || h.Check.Holds() && h.Waiting != "" {
		return ""
	}
	return h.Check.Summary()
}

// Used describes Limits, as in "40% of the limit for 5 hours is used (reset on Jan 2 15:04)".
func (h Host) Used() string {
	return strings.Join(Each(h.Limits, func(l hosts.Limit) string {
		used := fmt.Sprintf("%.0f%% of the limit for %s is used", l.UsedPercent, l.Window)
		if !l.ResetAt.IsZero() {
			used += l.ResetAt.Local().Format(" (reset on Jan 2 15:04)")
		}
		return used
	}), "; ")
}

// probeAge is how long an answer to Probe is good for. Each costs a run of the CLI.
const probeAge = 30 * time.Second

type probes struct {
	mu    sync.Mutex
	hosts []Host
	at    time.Time
}

// Readiness says how ready each of this node's hosts is.
func (a *Admin) Readiness(ctx context.Context) []Host {
	p := &a.probes
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.at) > probeAge {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		p.hosts = Each(a.Config.Get().Dispatcher.Hosts, func(name string) Host { return Host{Name: name} })
		var probing sync.WaitGroup
		for i, host := range p.hosts {
			probing.Go(func() { p.hosts[i].Readiness = a.Hosts[host.Name].Probe(ctx) })
		}
		probing.Wait()
		p.at = time.Now()
	}
	return Each(p.hosts, func(h Host) Host {
		h.Check = a.Sandbox().Checker(h.Name).Last()
		return h
	})
}

// BestHost prefers a host that is signed in to one that is only installed. It never
// gives one whose agents must have the network.
func (a *Admin) BestHost(ctx context.Context) string {
	installed := slices.DeleteFunc(a.Readiness(ctx), func(h Host) bool { return !h.Found || a.NeedsNetwork(h.Name) })
	if len(installed) == 0 {
		return ""
	}
	return installed[max(0, slices.IndexFunc(installed, func(h Host) bool { return h.SignedIn }))].Name
}
