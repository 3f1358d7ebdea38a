// Package supervisor keeps a turn's processes from outliving it.
//
// A process group or a parent-death signal cannot do that: the CLIs put their
// tools in sessions of their own, and "nohup x &" survives even a clean exit.
// So each program is the child of a supervisor, which is this same binary
// started again in a session of its own. On Linux it is a subreaper and
// inherits every orphan. On macOS it follows the process table instead.
//
// What ends a tree of processes:
//
//   - The program exits. What it left behind gets SIGTERM, then SIGKILL.
//   - The daemon says stop, or dies, which closes its socket. The program gets
//     SIGTERM and time to tidy up; then everything gets SIGKILL.
//   - The leash's deadline passes. Everything gets SIGKILL at once, because
//     another daemon may now run the account. The supervisor keeps this clock,
//     so a frozen daemon cannot delay it.
//   - The supervisor is killed. The daemon finds the tree by a mark in the
//     processes' environment, and kills it.
//   - Both are killed. The mark is still in the lock file, and whoever takes
//     that lock next kills the tree before starting another.
//
// Starting the binary takes longer than all the rest of a turn's way from mail
// to process, so supervisors are started ahead of need and used again.
package supervisor

import "time"

const (
	// finishGrace lets a CLI save its session after its final event.
	finishGrace = 4 * time.Second
	// stopGrace follows SIGTERM. Codex needs about two seconds to take down its sandbox.
	stopGrace = 3 * time.Second
	// strayGrace follows SIGTERM for what a program left behind.
	strayGrace = 500 * time.Millisecond
	// killTimeout ends the wait for a process that SIGKILL cannot end: one
	// that became another user's, or hangs in the kernel.
	killTimeout = 10 * time.Second
	// retryEvery paces the waits that the kernel offers no event for.
	retryEvery = 10 * time.Millisecond
)
