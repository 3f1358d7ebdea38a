package home

import "os"

// Place tells this installation from the others that share its database.
func (d Dir) Place() string {
	machine, _ := os.Hostname() // a machine with no name is still told apart by the folder
	return machine + ":" + string(d)
}
