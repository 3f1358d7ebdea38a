package dispatcher

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"agenticmail/internal/email"
	"agenticmail/internal/home"
	"agenticmail/internal/post"
	"agenticmail/internal/sys/large"
)

const (
	folders   = home.TurnFolders
	gitignore = folders + "/.gitignore"
)

// foldersMu keeps one turn from removing the empty parent that another, in the
// same workspace, is about to use.
var foldersMu sync.RWMutex

// folder is a turn's own corner of the workspace, for attachments and the
// outbox. The agent can write there, so the daemon reaches it only through an
// os.Root, and no link leads out of the workspace.
type folder struct {
	workspace string
	// name is relative to the workspace.
	name string
	// guest is set in a workspace that is the user's and not the daemon's,
	// where nothing is left behind that need not be.
	guest bool
}

func newFolder(workspace string, turn int64, guest bool) folder {
	return folder{workspace, home.TurnFolder(turn), guest}
}

func (f folder) outbox() string { return path.Join(f.name, "outbox") }

func (f folder) within(fn func(*os.Root) error) error {
	root, err := os.OpenRoot(f.workspace)
	if err != nil {
		return err
	}
	defer root.Close()
	return fn(root)
}

// mkdir makes a folder inside the turn's, which git ignores.
func (f folder) mkdir(root *os.Root, name string) error {
	foldersMu.RLock()
	defer foldersMu.RUnlock()
	if err := root.MkdirAll(name, 0o700); err != nil {
		return err
	}
	if err := create(root, gitignore, []byte("*\n")); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// create never writes through a link that was waiting under the name.
func create(root *os.Root, name string, data []byte) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = large.Paced(file).Write(data)
	return errors.Join(err, file.Close())
}

// open clears the turn's folder of anything left under its name, and older
// turns' folders once they are past keep. It makes the outbox if asked.
func (f folder) open(outbox bool, keep time.Duration) error {
	return f.within(func(root *os.Root) error {
		if info, err := root.Lstat(folders); err == nil && !info.IsDir() {
			return fmt.Errorf("%s is in the way: it must be a folder", filepath.Join(f.workspace, folders))
		}
		entries, _ := fs.ReadDir(root.FS(), folders) // there may be none yet
		for _, entry := range entries {
			name := path.Join(folders, entry.Name())
			_, notOurs := strconv.Atoi(entry.Name())
			if info, err := entry.Info(); notOurs == nil && err == nil && (name == f.name || time.Since(info.ModTime()) > keep) {
				_ = root.RemoveAll(name) // what stays is tried again next time
			}
		}
		if !outbox {
			return nil
		}
		return f.mkdir(root, f.outbox())
	})
}

// adoptOutbox takes over the outbox of an earlier turn, if that left one.
func (f folder) adoptOutbox(turn int64) {
	_ = f.within(func(root *os.Root) error { // without it, the outbox is empty
		earlier := newFolder(f.workspace, turn, f.guest).outbox()
		if info, err := root.Lstat(earlier); err != nil || !info.IsDir() {
			return err
		}
		return errors.Join(root.Remove(f.outbox()), root.Rename(earlier, f.outbox()))
	})
}

// save puts a file into the turn's folder, and gives its path in the workspace.
func (f folder) save(dir, name string, data []byte) (string, error) {
	dir = path.Join(f.name, dir)
	return path.Join(dir, name), f.within(func(root *os.Root) error {
		if err := f.mkdir(root, dir); err != nil {
			return err
		}
		return create(root, path.Join(dir, name), data)
	})
}

// maxOutboxFiles bounds the files that are looked at in an outbox.
const maxOutboxFiles = 10000

// outboxSize is about what readOutbox would read.
func (f folder) outboxSize() (size int64) {
	_ = f.within(func(root *os.Root) error { // no outbox, no files
		seen := 0
		return fs.WalkDir(root.FS(), f.outbox(), func(_ string, e fs.DirEntry, err error) error {
			if seen++; err != nil || seen > maxOutboxFiles {
				return fs.SkipAll
			}
			if info, err := e.Info(); err == nil {
				size += info.Size()
			}
			return nil
		})
	})
	return size
}

// readOutbox reads as much of the outbox as a mail could hold, the smallest files first.
func (f folder) readOutbox() (outbox post.Outbox) {
	type entry struct {
		name string
		info fs.FileInfo
	}
	_ = f.within(func(root *os.Root) error { // no outbox, no files
		if info, err := root.Lstat(f.outbox()); err != nil || !info.IsDir() {
			return err
		}
		var entries []entry
		err := fs.WalkDir(root.FS(), f.outbox(), func(name string, e fs.DirEntry, err error) error {
			if err != nil || e.IsDir() {
				return err
			}
			if len(entries) == maxOutboxFiles {
				return fmt.Errorf("it holds more than %d files", maxOutboxFiles)
			}
			info, err := e.Info()
			if err == nil {
				entries = append(entries, entry{name, info})
			}
			return err
		})
		if err != nil {
			outbox.Omitted = []string{fmt.Sprintf("the rest of the outbox (%v)", err)}
		}
		slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.info.Size(), b.info.Size()) })
		room := int64(email.MaxSize)
		for _, e := range entries {
			short := strings.TrimPrefix(e.name, f.outbox()+"/")
			data, err := readPlain(root, e.name, e.info, room)
			if err != nil {
				outbox.Omitted = append(outbox.Omitted, fmt.Sprintf("%q (%v)", short, err))
				continue
			}
			room -= int64(len(data))
			outbox.Files = append(outbox.Files, email.Attachment{Name: strings.ReplaceAll(short, "/", "-"), Data: data})
		}
		return nil
	})
	return outbox
}

// readPlain reads a plain file of at most room bytes.
func readPlain(root *os.Root, name string, listed fs.FileInfo, room int64) ([]byte, error) {
	if !listed.Mode().IsRegular() {
		return nil, errors.New("not a plain file")
	}
	// Should it have become a pipe since it was listed, opening must not hang.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > room {
		return nil, fmt.Errorf("a mail holds at most %d MiB", email.MaxSize>>20)
	}
	return io.ReadAll(io.LimitReader(file, room))
}

// tidy removes the turn's folder if it holds nothing that a later turn may look for.
func (f folder) tidy() {
	if f.name == "" {
		return
	}
	_ = f.within(func(root *os.Root) error { // Remove leaves what is not empty
		_ = root.Remove(f.outbox())
		if err := root.Remove(f.name); err != nil || !f.guest {
			return err
		}
		foldersMu.Lock()
		defer foldersMu.Unlock()
		if entries, err := fs.ReadDir(root.FS(), folders); err != nil || len(entries) > 1 {
			return err
		}
		return errors.Join(root.Remove(gitignore), root.Remove(folders))
	})
}
