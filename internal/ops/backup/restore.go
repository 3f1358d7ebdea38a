package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"agenticmail/internal/store"
)

// Restored is the result of Restore.
type Restored struct {
	store.Contents
	TakenAt time.Time `json:"takenAt"`
	// Kept is where the store that was replaced now lies, if there was one.
	Kept string `json:"kept,omitempty"`
}

// Restore replaces the store with a backup, in one step, and keeps the one it
// replaces. The caller holds the home's lock.
func (in Installation) Restore(ctx context.Context, file string) (r Restored, err error) {
	f, err := os.Open(file)
	if err != nil {
		return r, err
	}
	defer f.Close()
	backup, err := openChecked(f)
	if err != nil {
		return r, fmt.Errorf("%s was not restored: %w", file, err)
	}
	r.TakenAt = backup.TakenAt()
	load := func(tx *store.Tx) error {
		err := tx.Load(backup)
		if err == nil {
			tx.RenewFolders()
			r.Contents = tx.Contents()
		}
		return err
	}
	if in.Store.Shared() {
		r.Kept, err = in.replaceShared(ctx, load)
	} else {
		r.Kept, err = in.replaceFile(ctx, load)
	}
	return r, err
}

// openChecked opens a backup after reading it to its end once.
func openChecked(f *os.File) (*store.Backup, error) {
	backup, err := store.OpenBackup(f)
	if err == nil {
		err = backup.Check()
	}
	if err == nil {
		_, err = f.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, err
	}
	return store.OpenBackup(f)
}

// replaceShared backs up the present store within the write that replaces it.
func (in Installation) replaceShared(ctx context.Context, load func(*store.Tx) error) (kept string, err error) {
	err = store.Rebuild(ctx, in.Store, func(tx *store.Tx) error {
		if tx.Vacant() {
			return load(tx)
		}
		if err := in.checkUnused(tx); err != nil {
			return err
		}
		if kept, err = in.keptPath("store.backup"); err != nil {
			return err
		}
		if err := writePrivate(kept, tx.Dump); err != nil {
			return err
		}
		return load(tx)
	})
	return kept, err
}

// replaceFile builds a new SQLite file beside the present one. It never opens
// that one, which may be too damaged to read.
func (in Installation) replaceFile(ctx context.Context, load func(*store.Tx) error) (kept string, err error) {
	present, building := in.Store.Location, filepath.Join(in.Home.Private(), "restoring")
	if err := os.RemoveAll(building); err != nil {
		return "", err
	}
	if err := os.Mkdir(building, 0o700); err != nil {
		return "", err
	}
	defer os.RemoveAll(building)
	next := filepath.Join(building, filepath.Base(present))
	if err := store.Rebuild(ctx, store.Options{Location: next}, load); err != nil {
		return "", err
	}
	// A log that outlives its connection could not be folded into the file.
	if _, err := os.Stat(next + "-wal"); err == nil {
		return "", errors.New("the restored store could not be written in full: free some disk space and try again")
	}

	if _, err := os.Stat(present); err == nil {
		if kept, err = in.keptPath(filepath.Base(present)); err != nil {
			return "", err
		}
		// Links, and not renames, so that a crash never leaves the home without a store.
		if err := errors.Join(os.Link(present, kept), unlessAbsent(os.Link(present+"-wal", kept+"-wal"))); err != nil {
			return "", err
		}
	}
	if err := errors.Join(unlessAbsent(os.Remove(present+"-wal")), unlessAbsent(os.Remove(present+"-shm"))); err != nil {
		return "", err
	}
	return kept, os.Rename(next, present)
}

// keptPath names a file in a new folder for a store that is about to be replaced.
func (in Installation) keptPath(name string) (string, error) {
	dir, err := os.MkdirTemp(in.Home.Private(), "replaced-"+time.Now().Format("20060102-150405")+"-")
	return filepath.Join(dir, name), err
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
