package store

import "strconv"

// Setting reads a value that all nodes share; empty if it was never set.
func (tx *Tx) Setting(name string) string {
	return value[string](tx, "SELECT value FROM settings WHERE name = $1", name)
}

const setSetting = "INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value"

// SetSetting writes a value that all nodes share.
func (tx *Tx) SetSetting(name, value string) { tx.exec(setSetting, name, value) }

// Paused reports whether new turns are stopped on every node.
func (tx *Tx) Paused() bool { return tx.Setting("paused") == "true" }

// SetPaused stops or allows new turns on every node.
func (tx *Tx) SetPaused(paused bool) {
	tx.SetSetting("paused", strconv.FormatBool(paused))
	tx.Signal(Work)
}
