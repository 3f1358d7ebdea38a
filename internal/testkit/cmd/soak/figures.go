package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"agenticmail/internal/store"
	"agenticmail/internal/testkit/rig"
)

// figures are the result of a run.
type figures struct {
	settings
	took                                    time.Duration
	struck                                  [faultKinds]int
	acknowledged, deferred, broken, steered int
	lostReplies                             int64
	outcomes                                map[outcome]int
	turns                                   map[store.TurnState]int
	// moved counts the turns that ran on another node than the lane's last.
	moved int
	// mishaps counts, by kind, the turns that did not finish and the daemons' complaints.
	mishaps map[string]int

	lost, doubled, storedTwice []int
	// gaveUp are the answers that the daemon wrote in an agent's place.
	gaveUp      []answer
	overlapping []int64
	leftover    []process
	unpurged    []string
	gitFaults
	verify rig.Result
}

// finding is one kind of broken promise.
type finding struct {
	what     string
	count    int
	examples string
}

func found[T any](what string, all []T) finding {
	return finding{what, len(all), fmt.Sprintf("%.1500s", fmt.Sprint(all[:min(len(all), 10)]))}
}

func (f figures) findings() []finding {
	return []finding{
		found("Acknowledged mails lost", f.lost),
		found("Doubled answers", f.doubled),
		found("Mails stored twice", f.storedTwice),
		found("Mails given up", f.gaveUp),
		found("Overlapping settled turns", f.overlapping),
		found("Leftover processes", f.leftover),
		found("Traces of purged mail", f.unpurged),
		found("Commits lost", f.lostCommits),
		found("Commits merged twice", f.mergedTwice),
		found("Work merged or kept unasked", f.unwanted),
		found("Leftover worktrees", f.worktrees),
		found("Changes and locks in checkouts", f.damage),
	}
}

func (f figures) judge(t rig.T) {
	for _, finding := range f.findings() {
		if finding.count > 0 {
			t.Errorf("%s: %d, such as %s", finding.what, finding.count, finding.examples)
		}
	}
	if f.verify.Code != 0 {
		t.Errorf("verify: %s%s", f.verify.Stdout, f.verify.Stderr)
	}
	// A kill spends one attempt of three, so more failures than that are the daemon's own.
	if failed := f.turns[store.TurnFailed]; failed > f.struck[killTurn] {
		t.Errorf("%d turns failed, though only %d were killed", failed, f.struck[killTurn])
	}
}

func (f figures) String() string {
	var out strings.Builder
	row := func(name string, values ...any) {
		fmt.Fprintf(&out, "  %-46s %s\n", name, strings.Join(strings.Fields(fmt.Sprintln(values...)), ", "))
	}
	row("Nodes, accounts", f.nodes, f.accounts)
	row("Mails acknowledged", f.acknowledged)
	row("Threads steered, stopped, decided, purged", f.outcomes[steered], f.outcomes[stopped], f.outcomes[decided], f.outcomes[purged])
	row("Branches merged, discarded, stopped, left open", f.outcomes[merged], f.outcomes[discarded], f.outcomes[setAside], f.outcomes[leftOpen])
	row("Turns that a reply joined", f.steered)
	row("Daemons killed, turns killed", f.struck[killDaemon], f.struck[killTurn])
	row("Nodes frozen", f.struck[freezeNode])
	row("Links stalled, broken; commits unconfirmed", f.struck[stallLink], f.struck[loseReplies], f.lostReplies)
	row("Database crashes, clean restarts", f.struck[crashDatabase], f.struck[restartDatabase])
	row("SMTP 4xx, connections lost", f.deferred, f.broken)
	row("Turns done, interrupted, failed", f.turns[store.TurnDone], f.turns[store.TurnInterrupted], f.turns[store.TurnFailed])
	row("Accounts taken over", f.moved)
	row("Time", f.took.Round(time.Second))
	for _, finding := range f.findings() {
		row(finding.what, finding.count)
	}
	row("verify", map[bool]string{true: "clean", false: "FAILED"}[f.verify.Code == 0])
	out.WriteString("\n  What the faults led to:\n")
	for _, mishap := range slices.Sorted(maps.Keys(f.mishaps)) {
		fmt.Fprintf(&out, "  %6d  %.200s\n", f.mishaps[mishap], mishap)
	}
	return out.String()
}
