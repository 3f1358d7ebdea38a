// Package version says which build of agenticmail this is.
package version

import "runtime/debug"

// Version is set by the Makefile, through the linker's -X flag.
var Version string

// String returns the version given at link time, else the one that the Go
// tool recorded, else "dev".
func String() string {
	if Version != "" {
		return Version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}
