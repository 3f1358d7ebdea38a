package capture

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"agenticmail/internal/text/excerpt"
	"agenticmail/internal/text/term"
)

const (
	// Output within both of these is short.
	shortBytes = 4 << 10
	shortLines = 50
	// maxWhole is less than an excerpt holds.
	maxWhole = 15 << 10
	// maxLine is how much of an unfinished line is held back, in case it is drawn again.
	maxLine = 64 << 10
)

// Output keeps all that is written to it in a file, and its start and end in memory.
type Output struct {
	// Folder holds only File.
	Folder, File string
	Bytes        int64
	// Fault is why File lacks the end of the output, which went to spill instead.
	Fault error

	file  *os.File
	spill io.Writer
	// kept has the start and the end of the drawn bytes.
	kept  excerpt.Writer
	drawn int64
	// line is the unfinished line, and returned is set if a carriage return has followed it.
	line     []byte
	returned bool
	// redrawn is set once a line has been written over.
	redrawn bool
}

// NewOutput makes a folder in dir for one output, and removes those older than keep.
func NewOutput(dir string, keep time.Duration, spill io.Writer) (*Output, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	earlier, _ := os.ReadDir(dir) // what stays is tried again next time
	for _, entry := range earlier {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keep {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
	folder, err := os.MkdirTemp(dir, time.Now().Format("20060102-150405-"))
	if err != nil {
		return nil, err
	}
	o := &Output{Folder: folder, File: filepath.Join(folder, "output.txt"), spill: spill}
	o.file, err = os.OpenFile(o.File, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	return o, err
}

// Write never fails, so that a full disk does not end the command.
func (o *Output) Write(p []byte) (int, error) {
	o.Bytes += int64(len(p))
	saved := 0
	if o.Fault == nil {
		saved, o.Fault = o.file.Write(p)
	}
	if o.Fault != nil {
		_, _ = o.spill.Write(p[saved:]) // there is nowhere else for it
	}
	for rest, more := p, true; more; {
		var part []byte
		part, rest, more = bytes.Cut(rest, []byte("\r"))
		o.draw(part)
		o.returned = o.returned || more
	}
	return len(p), nil
}

// draw takes output with no carriage return in it. Of a line that is drawn
// again and again, as a progress bar is, it keeps the last state.
func (o *Output) draw(part []byte) {
	if len(part) == 0 {
		return
	}
	if o.returned && part[0] != '\n' && len(o.line) > 0 {
		o.line, o.redrawn = o.line[:0], true
	}
	o.line, o.returned = append(o.line, part...), false
	finished := 0
	if len(o.line) > maxLine {
		finished = len(o.line)
	} else if i := bytes.LastIndexByte(part, '\n'); i >= 0 {
		finished = len(o.line) - len(part) + i + 1
	}
	if finished > 0 {
		o.keep(finished)
	}
}

// keep moves the first n bytes of the line to the excerpt.
func (o *Output) keep(n int) {
	_, _ = o.kept.Write(o.line[:n]) // it cannot fail
	o.line, o.drawn = append(o.line[:0], o.line[n:]...), o.drawn+int64(n)
}

// View is what can be shown of an output.
type View struct {
	// Text is all of it or its start and end, fit for a terminal. It is empty if Binary.
	Text          string
	Short, Binary bool
	// Whole is set if Text lacks nothing but escape sequences.
	Whole bool
}

// Finish closes the file.
func (o *Output) Finish() View {
	o.Fault = errors.Join(o.Fault, o.file.Close())
	o.keep(len(o.line))
	raw := o.kept.String()
	odd := 0
	for _, r := range raw {
		if r == 0 || r == utf8.RuneError {
			odd++
		}
	}
	// Text in an older encoding has odd bytes too, but fewer.
	if odd*4 > len(raw) {
		return View{Binary: true}
	}
	v := View{Text: term.Clean(strings.ReplaceAll(raw, "\x00", "\n"))}
	v.Short = o.drawn <= maxWhole && len(v.Text) <= shortBytes && strings.Count(v.Text, "\n") <= shortLines
	v.Whole = o.drawn <= maxWhole && !o.redrawn && odd == 0
	return v
}

// Where says where all of the output is.
func (o *Output) Where() string {
	if o.Fault != nil {
		return fmt.Sprintf("Its start is in %s, and the rest went to standard error (%v).", o.File, o.Fault)
	}
	return "All of it is in " + o.File
}
