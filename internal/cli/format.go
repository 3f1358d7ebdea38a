package cli

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"agenticmail/internal/text/term"
)

// Widths, in characters, of other people's text in a table and on a line of its own.
const (
	cellWidth = 60
	lineWidth = 300
)

func cell(text string) string { return term.Line(text, cellWidth) }
func line(text string) string { return term.Line(text, lineWidth) }

// paint colours the state of a delivery, a turn, an account, a host or a mailbox as good, bad or in between.
func paint[S ~string](style term.Style, state S) string {
	switch text := string(state); text {
	case "done", "idle", "ready", "watching":
		return style.Green(text)
	case "running":
		return style.Cyan(text)
	case "pending", "waiting", "held", "stopped", "unclaimed", "interrupted", "not signed in", "connecting", "failing":
		return style.Yellow(text)
	case "failed":
		return style.Red(text)
	default:
		return style.Dim(text)
	}
}

// field prints a labelled value, unless it is empty.
func (a *app) field(label, value string) {
	if value != "" {
		a.say("%s %s", a.style.Dim(fmt.Sprintf("%-12s", label)), term.Line(value, 2000))
	}
}

// table prints rows under a header, or empty if there are none.
func table[T any](a *app, rows []T, empty string, header []string, cells func(T) []string) {
	if len(rows) == 0 {
		a.say("%s", empty)
		return
	}
	t := term.NewTable(a.out, header...)
	for _, row := range rows {
		t.Row(cells(row)...)
	}
	t.Flush()
}

func itoa[N ~int | ~int64](n N) string { return strconv.FormatInt(int64(n), 10) }

func unlessZero[N ~int | ~int64](n N) string {
	if n == 0 {
		return ""
	}
	return itoa(n)
}

// screenful is how many rows a listing shows a person who set no limit.
const screenful = 30

// withLimit gives a listing the --limit flag that app.limit reads.
func withLimit(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Uint("limit", 0, "show only the newest `N` (default 30, or all with --json; 0 is all)")
	return cmd
}

// limit gives a script everything unless it asks for less.
func (a *app) limit() int {
	if limit, _ := a.running.Flags().GetUint("limit"); a.json || a.changed("limit") {
		return int(limit)
	}
	return screenful
}
