// Package spelling finds the word that a person probably meant.
package spelling

import "strings"

// Nearest returns the known word that is the fewest typing errors away from
// word, or "" if none is close. It ignores letter case.
func Nearest(word string, known []string) string {
	typed := []rune(strings.ToLower(word))
	nearest, least := "", min(max(len(typed)/3, 1), 3)+1
	for _, candidate := range known {
		if d := distance(typed, []rune(strings.ToLower(candidate))); d < least {
			nearest, least = candidate, d
		}
	}
	return nearest
}

// Hint suggests the nearest known word, or else lists them all.
func Hint(word string, known []string) string {
	if nearest := Nearest(word, known); nearest != "" {
		return "did you mean " + nearest + "?"
	}
	return "use one of " + strings.Join(known, ", ")
}

// distance counts the insertions, deletions, substitutions and swaps of
// neighbours that turn a into b.
func distance(a, b []rune) int {
	before, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		before, above, row = above, row, before
		row[0] = i + 1
		for j := range b {
			row[j+1] = min(above[j+1], row[j], above[j]) + 1
			switch {
			case a[i] == b[j]:
				row[j+1] = above[j]
			case i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j]:
				row[j+1] = min(row[j+1], before[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
