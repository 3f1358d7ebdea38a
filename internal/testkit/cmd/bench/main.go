// Command bench measures the daemon against its speed targets, each beside its
// baseline in the same run, and prints a table. Arguments name the measures to
// take; with none, it takes all.
package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"agenticmail/internal/testkit/rig"
	"agenticmail/internal/text/term"
)

// row is one line of the table.
type row struct {
	measure, figure, baseline, target string
	met                               bool
}

type measure struct {
	name string
	take func(rig.T) []row
}

var measures = []measure{
	{"hook", hook}, {"wake", wake}, {"turn", turn}, {"intake", intake},
	{"idle", idle}, {"scale", scale}, {"throughput", throughput}, {"nodes", nodes}, {"prompt", prompt}, {"stall", stall},
	{"steer", steer}, {"stop", stop}, {"threads", threads}, {"worktrees", worktrees}, {"line", statusLine},
}

// deadline bounds one measure.
const deadline = 15 * time.Minute

func main() {
	var names []string
	for _, m := range measures {
		names = append(names, m.name)
	}
	chosen := os.Args[1:]
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			fmt.Fprintf(os.Stderr, "there is no measure %q: the measures are %s\n", name, strings.Join(names, ", "))
			os.Exit(64)
		}
	}
	style := term.For(os.Stdout)
	table := term.NewTable(os.Stdout, "MEASURE", "FIGURE", "BASELINE", "TARGET", "")
	failed := false
	for _, m := range measures {
		if len(chosen) > 0 && !slices.Contains(chosen, m.name) {
			continue
		}
		fmt.Fprintln(os.Stderr, "Measuring:", m.name)
		failed = !rig.OutsideWithin(deadline, func(t rig.T) {
			for _, r := range m.take(t) {
				verdict := style.Green("met")
				if !r.met {
					verdict = style.Red("missed")
				}
				table.Row(r.measure, r.figure, r.baseline, r.target, verdict)
			}
		}) || failed
	}
	fmt.Printf("\n%s/%s, %d cores, %s\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	if table.Flush() != nil || failed {
		os.Exit(1)
	}
}
