package capture

import (
	"bytes"
	"testing"
	"time"
)

// slowDisk stalls once, for longer than the grace.
type slowDisk struct{ written bytes.Buffer }

func (d *slowDisk) Write(p []byte) (int, error) {
	if d.written.Len() == 0 {
		time.Sleep(2 * grace)
	}
	return d.written.Write(p)
}

func TestASlowDiskLosesNoOutput(t *testing.T) {
	t.Setenv("SHELL", "/bin/sh")
	var disk slowDisk
	ending, err := Run("echo first; sleep 0.1; echo last; exit 2", &disk, nil)
	if err != nil || ending.Code != 2 || disk.written.String() != "first\nlast\n" {
		t.Errorf("got %q, %+v, %v", &disk.written, ending, err)
	}
}
