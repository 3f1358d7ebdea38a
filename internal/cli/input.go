package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"agenticmail/internal/admin/mails"
	"agenticmail/internal/email"
	"agenticmail/internal/text/term"
	"agenticmail/internal/text/textfile"
)

// number reads an argument that is an id or a uid.
func number(what, arg string) (int64, error) {
	n, err := strconv.ParseInt(arg, 10, 64)
	if err != nil || n <= 0 {
		return 0, usageError("%s must be a number from 1 up, not %q", what, arg)
	}
	return n, nil
}

// textOrStdin gives a TEXT argument, or standard input for "-" or for none
// when that is not a terminal.
func textOrStdin(text string) (string, error) {
	if text != "-" && (text != "" || term.Is(os.Stdin)) {
		if inputWaits() {
			fmt.Fprintln(os.Stderr, "Standard input is not read, since a text is given. To send both, pipe in both: (echo TEXT; COMMAND) | agenticmail … -")
		}
		return text, nil
	}
	data, err := readBounded(os.Stdin, "standard input")
	if err == nil {
		data, err = textfile.Decode(data)
	}
	return strings.TrimRight(string(data), "\n"), err
}

// inputWaits reports whether a file or a pipe on standard input has data. It
// reads none: a script may need that, and a pipe may never end.
func inputWaits() bool {
	const timeout = 20 // milliseconds, for a pipe's writer to start
	info, err := os.Stdin.Stat()
	if err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return err == nil && info.Mode().IsRegular() && info.Size() > 0
	}
	stdin := []unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}}
	_, err = unix.Poll(stdin, timeout)
	return err == nil && stdin[0].Revents&unix.POLLIN != 0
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

// readAttachments reads files to attach.
func readAttachments(paths []string) (files []mails.File, err error) {
	for _, path := range paths {
		file := mails.File{Name: filepath.Base(path)}
		if file.Data, err = readMailFile(path); err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// nameByFolder puts their folders into the names of files that share one, as
// old/home.png and new/home.png do, so that a job can tell them apart.
func nameByFolder(files []mails.File, paths []string) {
	uses := map[string]int{}
	for _, file := range files {
		uses[file.Name]++
	}
	for i, path := range paths {
		if uses[files[i].Name] > 1 {
			files[i].Name = strings.ReplaceAll(strings.TrimLeft(filepath.Clean(path), "./"), "/", "-")
		}
	}
}

// optional gives the argument at i, if there is one.
func optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}
