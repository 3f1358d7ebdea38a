package cli

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"agenticmail/internal/email"
	"agenticmail/internal/term"
	"agenticmail/internal/textfile"
)

// Widths, in characters, of other people's text in a table and on a line of its own.
const (
	cellWidth = 60
	lineWidth = 300
)

func cell(text string) string { return term.Line(text, cellWidth) }
func line(text string) string { return term.Line(text, lineWidth) }

// paint colours the state of a delivery, a turn or an account by how well it bodes.
func paint[S ~string](style term.Style, state S) string {
	switch text := string(state); text {
	case "done", "idle", "ready":
		return style.Green(text)
	case "running":
		return style.Cyan(text)
	case "pending", "waiting", "held", "stopped", "unclaimed", "interrupted":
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

// number reads an argument that is an id or a uid.
func number(what, arg string) (int64, error) {
	n, err := strconv.ParseInt(arg, 10, 64)
	if err != nil || n <= 0 {
		return 0, usageError("%s must be a number, not %q", what, arg)
	}
	return n, nil
}

// textOrStdin gives a TEXT argument, or standard input for "-" or for none
// when that is not a terminal.
func textOrStdin(text string) (string, error) {
	if info, err := os.Stdin.Stat(); text != "-" && (text != "" || err != nil || info.Mode()&os.ModeCharDevice != 0) {
		return text, nil
	}
	data, err := readBounded(os.Stdin, "standard input")
	if err == nil {
		data, err = textfile.Decode(data)
	}
	return strings.TrimRight(string(data), "\n"), err
}

// readBounded stops reading as soon as no mail could hold it all.
func readBounded(r io.Reader, name string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, email.MaxSize+1))
	if len(data) > email.MaxSize {
		return nil, fmt.Errorf("%s is past the limit of %d MiB for a mail: name its path in the text instead", name, email.MaxSize>>20)
	}
	return data, err
}

func readMailFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readBounded(file, name)
}
