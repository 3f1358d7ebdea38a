package main

import (
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"agenticmail/internal/testkit/rig"
)

// samples are the times that one thing took.
type samples []time.Duration

func (s samples) percentile(p int) time.Duration {
	return slices.Sorted(slices.Values(s))[(len(s)-1)*p/100]
}

func (s samples) median() time.Duration { return s.percentile(50) }

// interleave takes n samples of each thing in turn, after one to warm up, so
// that whatever else the machine does weighs on all alike.
func interleave(n int, things ...func() time.Duration) []samples {
	all := make([]samples, len(things))
	for round := range n + 1 {
		for i, thing := range things {
			if took := thing(); round > 0 {
				all[i] = append(all[i], took)
			}
		}
	}
	return all
}

// atMost compares two medians.
func atMost(times float64, measure string, ours samples, baseline string, theirs samples) row {
	ratio := float64(ours.median()) / float64(theirs.median())
	return row{
		measure, fmt.Sprintf("%s (%.2fx)", ms(ours.median()), ratio), baseline + " " + ms(theirs.median()),
		fmt.Sprintf("at most %gx", times), ratio <= times,
	}
}

// atLeast compares two rates.
func atLeast(times float64, measure string, ours float64, baseline string, theirs float64) row {
	return row{
		measure, fmt.Sprintf("%.0f/s (%.2fx)", ours, ours/theirs), fmt.Sprintf("%s %.0f/s", baseline, theirs),
		fmt.Sprintf("at least %gx", times), ours/theirs >= times,
	}
}

func ms(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }

// rate shares n jobs among some workers, and gives the jobs done in a second.
func rate(n, workers int, do func(worker, job int)) float64 {
	var next atomic.Int64
	var running sync.WaitGroup
	began := time.Now()
	for worker := range workers {
		running.Go(func() {
			for job := int(next.Add(1)); job <= n; job = int(next.Add(1)) {
				do(worker, job-1)
			}
		})
	}
	running.Wait()
	return float64(n) / time.Since(began).Seconds()
}

// timed runs a command, which must succeed, and gives what it printed and how long it took.
func timed(t rig.T, cmd *exec.Cmd) (string, time.Duration) {
	began := time.Now()
	out, err := cmd.Output()
	took := time.Since(began)
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out), took
}

func check(t rig.T, err error) {
	if err != nil {
		t.Fatalf("%v", err)
	}
}
