package main

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"agenticmail/internal/testkit/rig"
)

// idle watches a daemon that was started on a store with many accounts, and has run a turn.
func idle(t rig.T) []row {
	const accounts, window = 100_000, time.Minute
	r := rig.Start(t, instant)
	r.Agent("agent", "codex")
	r.Stop()
	copyAgent(r, accounts)
	r.Serve()
	r.Ask(fmt.Sprint("agent", accounts), "Hello")
	time.Sleep(5 * time.Second)
	before := footprintOf(t, r.PID())
	time.Sleep(window)
	after := footprintOf(t, r.PID())
	share := 100 * float64(after.cpu-before.cpu) / float64(window)
	return []row{
		{"Idle with 100,000 accounts, memory", fmt.Sprintf("%.1f MB", after.megabytes), "", "at most 50 MB", after.megabytes <= 50},
		{"Idle with 100,000 accounts, CPU", fmt.Sprintf("%.3f%% of a core", share), "", "at most 0.2%", share <= 0.2},
	}
}

// copyAgent gives a stopped daemon more agents like the one named "agent". Adding them all would take minutes.
func copyAgent(r *rig.Rig, copies int) {
	db, err := sql.Open("sqlite", r.Home.Store())
	check(r.T, err)
	defer db.Close()
	for _, table := range [][2]string{{"accounts", "persona = json_set(persona, '$.name', name || rowid)"}, {"lanes", "account = account || rowid"}} {
		_, err = db.Exec(fmt.Sprintf(`CREATE TEMP TABLE more AS WITH RECURSIVE copy(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copy WHERE n < %[3]d)
				SELECT %[1]s.* FROM copy CROSS JOIN %[1]s WHERE name = 'agent';
			UPDATE more SET name = name || rowid, %[2]s;
			INSERT INTO %[1]s SELECT * FROM more; DROP TABLE more`, table[0], table[1], copies))
		check(r.T, err)
	}
}

type footprint struct {
	megabytes float64
	cpu       time.Duration
}

// footprintOf adds up a process and its children, from Linux's /proc. Memory
// is the proportional set size, so that the pages they share count once.
func footprintOf(t rig.T, pid int) footprint {
	f := footprint{megabytes: megabytes(t, pid, "smaps_rollup", "Pss:")}
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))
	for _, thread := range threads {
		f.cpu += time.Duration(firstNumber(t, readFile(t, thread+"/schedstat")))
		for child := range strings.FieldsSeq(readFile(t, thread+"/children")) {
			more := footprintOf(t, firstNumber(t, child))
			f.megabytes, f.cpu = f.megabytes+more.megabytes, f.cpu+more.cpu
		}
	}
	return f
}

// megabytes reads one of a process's sizes from a file of Linux's /proc.
func megabytes(t rig.T, pid int, file, label string) float64 {
	_, kilobytes, _ := strings.Cut(readFile(t, fmt.Sprintf("/proc/%d/%s", pid, file)), label)
	return float64(firstNumber(t, kilobytes)) * 1024 / 1e6
}

func readFile(t rig.T, name string) string {
	text, err := os.ReadFile(name)
	check(t, err)
	return string(text)
}

func firstNumber(t rig.T, text string) (n int) {
	_, err := fmt.Sscan(text, &n)
	check(t, err)
	return n
}
