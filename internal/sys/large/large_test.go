package large

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"testing"
	"time"
)

// admitted reports whether a mail gets its turn while the others keep theirs.
func admitted(ctx context.Context, size int64) bool {
	ctx, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
	defer cancel()
	done, err := Wait(ctx, size)
	done()
	return err == nil
}

func TestOnlyLargeMailWaitsForLargeMail(t *testing.T) {
	request := Share(t.Context())
	if !admitted(request, medium) || !admitted(request, 24<<20) || !admitted(request, 25<<20) || !Held(request) {
		t.Fatal("a request waits for itself")
	}
	if admitted(t.Context(), medium+1) {
		t.Error("two large mails are in memory at once")
	}
	if !admitted(t.Context(), Small) || !admitted(t.Context(), medium) {
		t.Error("smaller mail waits for a large one")
	}
	Done(request)
	if Held(request) || len(largeQueue)+len(mediumQueue) > 0 {
		t.Error("a permit is still held")
	}
}

func TestAPacedFileTakesOneLargeWriteWhole(t *testing.T) {
	file, err := os.CreateTemp(t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	want, w := bytes.Repeat([]byte("abc"), piece), Paced(file)
	n, err := w.Write(want)
	if got, _ := os.ReadFile(file.Name()); err != nil || n != len(want) || !bytes.Equal(got, want) {
		t.Errorf("wrote %d of %d bytes, the file has %d: %v", n, len(want), len(got), err)
	}
	file.Close()
	if _, err := w.Write(want); !errors.Is(err, os.ErrClosed) {
		t.Errorf("writing to a closed file: %v", err)
	}
}

func TestSpoolGivesBackWhatItGotAndLeavesNoFile(t *testing.T) {
	spool := Spool{Dir: t.TempDir()}
	for _, size := range []int{0, Small, Small + 1, 3*piece + 1} {
		want := bytes.Repeat([]byte("abc"), size)[:size]
		if _, err := io.Copy(&spool, io.LimitReader(bytes.NewReader(want), int64(size))); err != nil {
			t.Fatal(err)
		}
		loaded, err := spool.Bytes()
		read, _ := io.ReadAll(spool.Reader())
		files, _ := os.ReadDir(spool.Dir)
		if err != nil || !bytes.Equal(loaded, want) || !bytes.Equal(read, want) || len(files) > 0 || len(spool.memory) > Small {
			t.Errorf("%d bytes: loaded %d, read %d, files %v, error %v", size, len(loaded), len(read), files, err)
		}
		spool.Close()
	}
	spool.Dir += "/missing"
	if _, err := spool.Write(make([]byte, Small+1)); !errors.Is(err, ErrSpool) {
		t.Errorf("without a disk: %v", err)
	}
}
