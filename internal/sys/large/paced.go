package large

import (
	"io"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	// piece is how much a paced file takes between two syncs.
	piece = 1 << 20
	// maxRest bounds the pause after a sync.
	maxRest = 10 * time.Millisecond
)

// disks has a mutex for each file system, which lets one piece at a time go to it.
// With one for all, a workspace on a slow disk would hold up the mail that comes in.
var disks sync.Map

// Paced gives a writer that puts a large file on the disk piece by piece. Left to
// itself, the kernel collects hundreds of megabytes and then writes them all at
// once, and the store's commits wait behind them. A small file is not synced.
func Paced(file *os.File) io.Writer { return &paced{file: file} }

type paced struct {
	file     *os.File
	unsynced int
}

func (w *paced) Write(p []byte) (written int, err error) {
	for part := range slices.Chunk(p, piece) {
		n, err := w.file.Write(part)
		written, w.unsynced = written+n, w.unsynced+n
		if err == nil && w.unsynced >= piece {
			err = w.sync()
		}
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (w *paced) sync() error {
	disk, err := diskOf(w.file)
	if err != nil {
		return err
	}
	disk.Lock()
	defer disk.Unlock()
	w.unsynced = 0
	began := time.Now()
	err = w.file.Sync()
	// Large files get half of the time. So their writers mostly wait here, and leave the disk and the cores to small mail.
	time.Sleep(min(time.Since(began), maxRest))
	return err
}

func diskOf(file *os.File) (*sync.Mutex, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	disk, _ := disks.LoadOrStore(info.Sys().(*syscall.Stat_t).Dev, new(sync.Mutex))
	return disk.(*sync.Mutex), nil
}
