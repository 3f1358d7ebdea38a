package large

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
)

// ErrSpool marks a failure of this machine's disk, and not of the client.
var ErrSpool = errors.New("cannot keep a large mail on disk")

// Spool collects bytes: in memory while they are Small, and then in a file that
// has no name, so that a crash leaves nothing behind.
type Spool struct {
	// Dir is where the file is made.
	Dir string

	memory []byte
	file   *os.File
	paced  io.Writer
	size   int64
}

func (s *Spool) Write(p []byte) (int, error) {
	if s.file == nil && len(s.memory)+len(p) <= Small {
		s.memory = append(s.memory, p...)
	} else if err := s.writeFile(p); err != nil {
		return 0, fmt.Errorf("%w: %w", ErrSpool, err)
	}
	s.size += int64(len(p))
	return len(p), nil
}

func (s *Spool) writeFile(p []byte) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.Dir, "spool"); err != nil {
			return err
		}
		s.paced = Paced(s.file)
		_, err = s.paced.Write(s.memory)
		if err := errors.Join(err, os.Remove(s.file.Name())); err != nil {
			return err
		}
		s.memory = nil
	}
	_, err = s.paced.Write(p)
	// Or each upload would keep a core for a whole time slice, and small mail would wait behind them all.
	runtime.Gosched()
	return err
}

// Size is the number of bytes written.
func (s *Spool) Size() int64 { return s.size }

// Reader reads what has been written.
func (s *Spool) Reader() *io.SectionReader {
	if s.file == nil {
		return io.NewSectionReader(bytes.NewReader(s.memory), 0, s.size)
	}
	return io.NewSectionReader(s.file, 0, s.size)
}

// Bytes loads what has been written. Wait for its Size first.
func (s *Spool) Bytes() ([]byte, error) {
	if s.file == nil {
		return s.memory, nil
	}
	data := make([]byte, s.size)
	if _, err := s.file.ReadAt(data, 0); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrSpool, err)
	}
	return data, nil
}

// Close empties the spool, which can then be used again.
func (s *Spool) Close() {
	if s.file != nil {
		s.file.Close()
	}
	*s = Spool{Dir: s.Dir}
}
