package term

import (
	"io"
	"slices"
	"strings"

	"github.com/rivo/uniseg"
)

// Table aligns rows in columns. Unlike text/tabwriter, it measures a cell as a
// terminal shows it: colour takes no room and an emoji, or a Chinese or
// fullwidth letter, takes two places.
type Table struct {
	w      io.Writer
	rows   [][]string
	widths []int
}

// NewTable starts a table that Flush writes to w, under a dim header if one is given.
func NewTable(w io.Writer, header ...string) *Table {
	t := &Table{w: w}
	if len(header) > 0 {
		style := For(w)
		cells := make([]string, len(header))
		for i, title := range header {
			cells[i] = style.Dim(title)
		}
		t.Row(cells...)
	}
	return t
}

// Row adds a row. Cells are written as given, so pass other people's text
// through Line before colouring it.
func (t *Table) Row(cells ...string) {
	t.rows = append(t.rows, slices.Clone(cells))
	for i, cell := range cells {
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.widths[i] = max(t.widths[i], places(cell))
	}
}

// Flush writes the rows and empties the table.
func (t *Table) Flush() error {
	const gap = 2
	var out strings.Builder
	for _, row := range t.rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", t.widths[i]-places(cell)+gap))
		}
		out.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	t.rows, t.widths = nil, nil
	_, err := io.WriteString(t.w, out.String())
	return err
}

func places(cell string) int { return uniseg.StringWidth(Clean(cell)) }
