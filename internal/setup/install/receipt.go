package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"agenticmail/internal/home"
)

// receipt is what the hosts' files cannot say for themselves. Without it an
// uninstall still removes our entries, but leaves what held them.
type receipt struct {
	// Made is hosts.Plan.Made.
	Made []string `json:"made"`
	// Folders are those that we made, outermost first.
	Folders  []string `json:"folders"`
	Installs []Record `json:"installs"`
}

// Record is an install that has not been undone.
type Record struct {
	Host string `json:"host"`
	// Project is as in Target.
	Project string `json:"project,omitempty"`
	// AgentsDir tells one install from another.
	AgentsDir  string `json:"agentsDir"`
	NoWakeIdle bool   `json:"noWakeIdle,omitempty"`
	TrustHooks bool   `json:"trustHooks,omitempty"`
}

// Records lists a home's installs, less those of projects that have been deleted.
func Records(dir home.Dir) ([]Record, error) {
	saved, err := readReceipt(dir)
	return saved.existing(), err
}

func (r *receipt) existing() []Record {
	return slices.DeleteFunc(slices.Clone(r.Installs), func(record Record) bool {
		_, err := os.Stat(filepath.Dir(record.AgentsDir))
		return err != nil
	})
}

func (r *receipt) forget(agentsDir string) {
	r.Installs = slices.DeleteFunc(r.Installs, func(record Record) bool { return record.AgentsDir == agentsDir })
}

func receiptFile(dir home.Dir) string { return filepath.Join(dir.Private(), "installed.json") }

func readReceipt(dir home.Dir) (saved receipt, err error) {
	data, err := os.ReadFile(receiptFile(dir))
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return receipt{}, fmt.Errorf("cannot read %s: %w; delete it and run install again", receiptFile(dir), err)
	}
	return saved, nil
}
