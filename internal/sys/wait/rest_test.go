package wait

import (
	"testing"
	"time"
)

func TestAStepThatWaitedForTheStoreDoesNotHoldUpTheNextForLong(t *testing.T) {
	for took, want := range map[time.Duration]time.Duration{10 * time.Millisecond: 90 * time.Millisecond, time.Minute: maxRest} {
		if got := RestAfter(took); got != want {
			t.Errorf("a step of %v is followed by a pause of %v, want %v", took, got, want)
		}
	}
}
