package home

import "path/filepath"

// Outputs holds a folder for each command whose output `ask --run` has kept.
func (d Dir) Outputs() string { return filepath.Join(string(d), "outputs") }
