package clirun

import (
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"agenticmail/hosts"
)

// Limits reports a subscription's limits, if they have changed.
func (s *Stream) Limits(limits []hosts.Limit) {
	if s.finished || len(limits) == 0 || slices.Equal(limits, s.limits) {
		return
	}
	s.limits = limits
	s.emit(hosts.Event{Kind: hosts.LimitsKnown, Subscription: &hosts.Subscription{Limits: limits}})
}

// NewLimit describes a limit whose reset is in epoch seconds, or 0 if unknown.
func NewLimit(window string, usedPercent float64, resetsAt int64) hosts.Limit {
	limit := hosts.Limit{Window: window, UsedPercent: usedPercent}
	if resetsAt > 0 {
		limit.ResetAt = time.Unix(resetsAt, 0)
	}
	return limit
}

// Window names a limit by its length in minutes.
func Window(minutes int) string {
	count, unit := minutes, "minute"
	switch {
	case minutes == 0:
		return "unknown"
	case minutes%(24*60) == 0:
		count, unit = minutes/(24*60), "day"
	case minutes%60 == 0:
		count, unit = minutes/60, "hour"
	}
	return english.Plural(count, unit, "")
}
