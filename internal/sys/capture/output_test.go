package capture

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func newOutput(t *testing.T, spill *bytes.Buffer) *Output {
	o, err := NewOutput(t.TempDir(), time.Hour, spill)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestWhatIsShownOfAnOutputHoweverItIsSplit(t *testing.T) {
	for raw, want := range map[string]View{
		"":                              {Short: true, Whole: true},
		"\x1b[31mred\x1b[0m\r\nend":     {Text: "red\nend", Short: true, Whole: true},
		"\x1b]0;title\aone\r\r\ntwo\r":  {Text: "one\ntwo", Short: true, Whole: true},
		"caf\xe9 au lait\x00tea\x00":    {Text: "caf\uFFFD au lait\ntea\n", Short: true},
		strings.Repeat("\x00\xffa", 99): {Binary: true},
		strings.Repeat("a\n", 51):       {Text: strings.Repeat("a\n", 51), Whole: true},

		"get\n" + strings.Repeat("\r[==  ] 50%", 9000) + "\r\x1b[Kdone\n": {Text: "get\ndone\n", Short: true},
	} {
		for _, size := range []int{1, 7, 1 << 20} {
			o := newOutput(t, nil)
			for part := range slices.Chunk([]byte(raw), size) {
				_, _ = o.Write(part)
			}
			got := o.Finish()
			if saved, _ := os.ReadFile(o.File); got != want || string(saved) != raw {
				t.Errorf("%.40q in parts of %d: got %+v, and saved %d bytes", raw, size, got, len(saved))
			}
		}
	}
}

func TestALineWithNoEndIsNotHeldInMemory(t *testing.T) {
	o := newOutput(t, nil)
	for range 200 {
		_, _ = o.Write(bytes.Repeat([]byte("x"), 32<<10))
	}
	if v := o.Finish(); cap(o.line) > 4*maxLine || len(v.Text) > 20<<10 || v.Short || v.Whole {
		t.Errorf("it holds %d bytes, and shows %d", cap(o.line), len(v.Text))
	}
}

func TestWhatTheDiskRefusesIsPassedOn(t *testing.T) {
	var spill bytes.Buffer
	o := newOutput(t, &spill)
	_, _ = o.Write([]byte("saved\n"))
	o.file.Close()
	if _, err := o.Write([]byte("refused\n")); err != nil || spill.String() != "refused\n" || !strings.Contains(o.Where(), "standard error") {
		t.Errorf("passed on %q, %v: %s", &spill, err, o.Where())
	}
}

func TestOnlyOldOutputsAreRemoved(t *testing.T) {
	old := newOutput(t, nil)
	dir := filepath.Dir(old.Folder)
	recent, _ := NewOutput(dir, time.Hour, nil)
	if err := os.Chtimes(old.Folder, time.Time{}, time.Now().Add(-2*time.Hour)); err != nil {
		t.Fatal(err)
	}
	_, _ = NewOutput(dir, time.Hour, nil)
	_, oldErr := os.Stat(old.File)
	if _, err := os.Stat(recent.File); err != nil || oldErr == nil {
		t.Errorf("the recent one: %v; the old one: %v", err, oldErr)
	}
}
