package cli

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// createFile writes through no link and over no file, and leaves no part of a file behind.
func createFile(name string, mode fs.FileMode, write func(io.Writer) error) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(name))
	}
	return nil
}

// saveFile is createFile for data that is at hand.
func saveFile(name string, data []byte) error {
	return createFile(name, 0o666, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}
