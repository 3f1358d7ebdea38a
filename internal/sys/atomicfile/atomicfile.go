// Package atomicfile replaces a file that belongs to the user in one step.
package atomicfile

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Write gives path new content. An existing file keeps its mode, and a new one
// gets mode. A symbolic link stays a link, and its target is written.
func Write(path string, data []byte, mode fs.FileMode) error {
	target, err := follow(path)
	if err != nil {
		return err
	}
	return renameio.WriteFile(target, data, mode, renameio.WithTempDir(filepath.Dir(target)))
}

// WriteJSON is Write for a value. A new file is for its owner alone.
func WriteJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return Write(path, data, 0o600)
}

// Remove undoes a Write that made a file: a symbolic link stays here too.
func Remove(path string) error {
	target, err := follow(path)
	if err != nil {
		return err
	}
	return os.Remove(target)
}

// follow resolves links, even one whose target is yet to be made.
func follow(path string) (string, error) {
	target, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return target, err
	}
	folder, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	target, err = os.Readlink(path)
	if errors.Is(err, fs.ErrNotExist) {
		return path, nil
	} else if err != nil {
		return "", err
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(folder, target)
	}
	return follow(target)
}
