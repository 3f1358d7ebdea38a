package large

import (
	"io"
	"os"
	"slices"
	"sync"
)

// piece is how much a paced file takes between two syncs.
const piece = 1 << 20

// syncing lets one piece at a time go to the disk.
var syncing sync.Mutex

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
	syncing.Lock()
	defer syncing.Unlock()
	w.unsynced = 0
	return w.file.Sync()
}
