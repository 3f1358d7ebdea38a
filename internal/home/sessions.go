package home

import "path/filepath"

// Sessions holds the sessions of a host that keeps them here, and not in its CLI's own folder.
func (d Dir) Sessions(host string) string { return filepath.Join(d.Private(), "sessions", host) }
