package supervisor

import (
	"maps"
	"slices"
	"testing"

	"agenticmail/internal/sys/proc"
)

// This is all that a supervisor has to go by on macOS.
func TestTreeFollowsOrphansAndNoStrangers(t *testing.T) {
	const supervisor, marked = 10, 50
	tree := &tree{parent: supervisor}
	for _, step := range []struct {
		name  string
		table []proc.Info
		want  []int
	}{
		{"descendants in any order", []proc.Info{
			{PID: 22, Parent: 21, Group: 21},
			{PID: 21, Parent: 20, Group: 21},
			{PID: 20, Parent: supervisor, Group: 20},
			{PID: supervisor, Parent: 1, Group: supervisor},
			{PID: 30, Parent: 1, Group: 30},
		}, []int{20, 21, 22}},
		{"orphans that were seen, or are in a member's group", []proc.Info{
			{PID: 22, Parent: 1, Group: 22},
			{PID: 23, Parent: 1, Group: 20},
			{PID: 30, Parent: 1, Group: 30},
		}, []int{22, 23}},
		{"a reused pid, and the number of a group that had emptied", []proc.Info{
			{PID: 22, Parent: 30, Group: 30, Born: 1},
			{PID: 21, Parent: 30, Group: 21, Born: 1},
		}, nil},
		{"a marked process and its children, but not a group that it only joined", []proc.Info{
			{PID: marked, Parent: 1, Group: 30},
			{PID: 51, Parent: marked, Group: 51},
			{PID: 30, Parent: 1, Group: 30},
		}, []int{marked, 51}},
	} {
		for range 2 {
			tree.update(step.table, func(pid int) bool { return pid == marked })
			if got := slices.Sorted(maps.Keys(tree.known)); !slices.Equal(got, step.want) {
				t.Fatalf("%s: members = %v, want %v", step.name, got, step.want)
			}
		}
	}
}
