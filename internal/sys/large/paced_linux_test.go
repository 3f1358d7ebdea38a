package large

import (
	"errors"
	"os"
	"syscall"
	"testing"
	"time"
)

func TestASlowDiskHoldsUpOnlyItsOwnFiles(t *testing.T) {
	other := t.TempDir()
	var a, b syscall.Stat_t
	if syscall.Stat("/dev/shm", &a) != nil || syscall.Stat(other, &b) != nil || a.Dev == b.Dev {
		t.Skip("it needs /dev/shm as a second file system")
	}
	write := func(dir string) <-chan error {
		ended := make(chan error, 1)
		go func() {
			spool := Spool{Dir: dir}
			defer spool.Close()
			_, err := spool.Write(make([]byte, piece))
			ended <- err
		}()
		return ended
	}
	slow, err := os.Open("/dev/shm")
	if err != nil {
		t.Fatal(err)
	}
	defer slow.Close()
	disk, err := diskOf(slow)
	if err != nil {
		t.Fatal(err)
	}
	disk.Lock() // as a sync does that takes its time
	same := write(slow.Name())
	select {
	case err = <-write(other):
	case <-time.After(20 * time.Second):
		t.Error("a file on another disk waits")
	}
	if len(same) > 0 {
		t.Error("two pieces went to one disk at once")
	}
	disk.Unlock()
	if err := errors.Join(err, <-same); err != nil {
		t.Error(err)
	}
}
