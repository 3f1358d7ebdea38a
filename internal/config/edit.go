package config

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/gofrs/flock"

	"agenticmail/internal/home"
	"agenticmail/internal/setup/tomledit"
	"agenticmail/internal/sys/atomicfile"
)

// Change is a new value for one key.
type Change struct {
	// Key is dotted, such as "dispatcher.max_concurrent".
	Key string
	// Value is a string, a number, a personas.Duration or a list of strings.
	// Nil removes the key, so that its default applies.
	Value any
}

// Set writes all of the changes to the config file, or none if the result
// would not load. The rest of the file stays as the operator wrote it.
func Set(dir home.Dir, hostNames []string, changes ...Change) error {
	return edit(dir, hostNames, func(document *tomledit.Document) error {
		var faults []error
		for _, change := range changes {
			at := document.Spelled(strings.Split(change.Key, "."))
			if change.Value == nil {
				faults = append(faults, document.Remove(at))
			} else {
				faults = append(faults, document.Set(at, change.Value))
			}
		}
		return errors.Join(faults...)
	})
}

func edit(dir home.Dir, hostNames []string, change func(*tomledit.Document) error) error {
	if err := dir.Make(); err != nil {
		return err
	}
	// The folder is locked, as the file is about to be replaced.
	lock := flock.New(string(dir), flock.SetFlag(os.O_RDONLY))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()

	data, err := read(dir)
	if err != nil {
		return err
	}
	document, err := tomledit.Parse(data)
	if err == nil {
		err = change(document)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", dir.ConfigFile(), err)
	}
	if _, err := parse(dir, hostNames, document.Bytes()); err != nil {
		return fmt.Errorf("nothing was changed, because the result would be wrong:\n%w", err)
	}
	return atomicfile.Write(dir.ConfigFile(), document.Bytes(), 0o600)
}
