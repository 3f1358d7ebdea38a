package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"agenticmail/internal/testkit/rig"
)

// idle watches a daemon that was started on a store with many accounts, and has run a turn.
func idle(t rig.T) []row {
	const accounts, window = 10_000, time.Minute
	r := rig.Start(t, instant)
	rate(accounts, 16, func(_, i int) { r.Agent(fmt.Sprint("agent", i), "codex") })
	r.Stop()
	r.Serve()
	r.Ask("assistant", "Hello")
	time.Sleep(5 * time.Second)
	before := footprintOf(t, r.PID())
	time.Sleep(window)
	after := footprintOf(t, r.PID())
	share := 100 * float64(after.cpu-before.cpu) / float64(window)
	return []row{
		{"Idle with 10,000 accounts, memory", fmt.Sprintf("%.1f MB", after.megabytes), "", "at most 50 MB", after.megabytes <= 50},
		{"Idle with 10,000 accounts, CPU", fmt.Sprintf("%.3f%% of a core", share), "", "at most 0.2%", share <= 0.2},
	}
}

type footprint struct {
	megabytes float64
	cpu       time.Duration
}

// footprintOf adds up a process and its children, from Linux's /proc. Memory
// is the proportional set size, so that the pages they share count once.
func footprintOf(t rig.T, pid int) footprint {
	read := func(name string) string {
		text, err := os.ReadFile(name)
		check(t, err)
		return string(text)
	}
	number := func(text string) int {
		n, err := strconv.Atoi(strings.Fields(text)[0])
		check(t, err)
		return n
	}
	_, pss, _ := strings.Cut(read(fmt.Sprintf("/proc/%d/smaps_rollup", pid)), "Pss:")
	f := footprint{megabytes: float64(number(pss)) * 1024 / 1e6}
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))
	for _, thread := range threads {
		f.cpu += time.Duration(number(read(thread + "/schedstat")))
		for child := range strings.FieldsSeq(read(thread + "/children")) {
			more := footprintOf(t, number(child))
			f.megabytes, f.cpu = f.megabytes+more.megabytes, f.cpu+more.cpu
		}
	}
	return f
}
