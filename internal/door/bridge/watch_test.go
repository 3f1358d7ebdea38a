package bridge

import (
	"testing"
	"time"
)

func TestABatchThatWaitedForTheStoreDoesNotHoldUpTheNextForLong(t *testing.T) {
	for took, want := range map[time.Duration]time.Duration{10 * time.Millisecond: 90 * time.Millisecond, time.Minute: maxPause} {
		if got := pauseAfter(took); got != want {
			t.Errorf("a batch of %v is followed by a pause of %v, want %v", took, got, want)
		}
	}
}
