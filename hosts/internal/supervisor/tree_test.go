package supervisor

import (
	"maps"
	"slices"
	"testing"
)

// This is all that a supervisor has to go by on macOS.
func TestTreeFollowsOrphansAndNoStrangers(t *testing.T) {
	const supervisor, marked = 10, 50
	tree := &tree{parent: supervisor}
	for _, step := range []struct {
		name  string
		table []process
		want  []int
	}{
		{"descendants in any order", []process{
			{pid: 22, parent: 21, group: 21},
			{pid: 21, parent: 20, group: 21},
			{pid: 20, parent: supervisor, group: 20},
			{pid: supervisor, parent: 1, group: supervisor},
			{pid: 30, parent: 1, group: 30},
		}, []int{20, 21, 22}},
		{"orphans that were seen, or are in a member's group", []process{
			{pid: 22, parent: 1, group: 22},
			{pid: 23, parent: 1, group: 20},
			{pid: 30, parent: 1, group: 30},
		}, []int{22, 23}},
		{"a reused pid, and the number of a group that had emptied", []process{
			{pid: 22, parent: 30, group: 30, born: 1},
			{pid: 21, parent: 30, group: 21, born: 1},
		}, nil},
		{"a marked process and its children, but not a group that it only joined", []process{
			{pid: marked, parent: 1, group: 30},
			{pid: 51, parent: marked, group: 51},
			{pid: 30, parent: 1, group: 30},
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
