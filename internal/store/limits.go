package store

import (
	"encoding/json"
	"slices"

	"agenticmail/hosts"
)

// Each node has its own sign-in to a host.
func limitsSetting(node, host string) string { return "limits " + node + " " + host }

// SaveHostLimits records how much of its subscription a host has reported as used.
func (tx *Tx) SaveHostLimits(node, host string, limits []hosts.Limit) {
	text, _ := json.Marshal(limits) // it is plain data
	tx.SetSetting(limitsSetting(node, host), string(text))
	tx.Signal(Turns)
}

// HostLimits gives a host's last report, less the limits that have been reset since.
func (tx *Tx) HostLimits(node, host string) (limits []hosts.Limit) {
	_ = json.Unmarshal([]byte(tx.Setting(limitsSetting(node, host))), &limits) // there may be no report
	return slices.DeleteFunc(limits, func(l hosts.Limit) bool { return !l.ResetAt.IsZero() && l.ResetAt.Before(tx.now) })
}
