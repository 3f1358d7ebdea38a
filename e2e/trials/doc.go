// Package trials runs the daemon with programs and in conditions that are too
// heavy for every test run. Its tests run only with -trials, as `make trials` does.
package trials
