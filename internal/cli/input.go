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
	if text != "-" && (text != "" || term.Is(os.Stdin)) {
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

// optional gives the argument at i, if there is one.
func optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}
