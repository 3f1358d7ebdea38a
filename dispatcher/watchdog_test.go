package dispatcher

import (
	"testing"
	"time"

	"agenticmail/hosts"
)

func TestStuckMeansRepeatedErrorsWithoutProgress(t *testing.T) {
	kinds := map[rune]hosts.EventKind{'e': hosts.Trouble, 'o': hosts.Output, 'm': hosts.Message, 'c': hosts.Command, 't': hosts.Thinking}
	// One letter a minute; a dot is silence.
	for events, want := range map[string]bool{
		"eeeeee":          true,
		"ecetecet.e":      true,
		"eeeee":           false,
		"e.........e":     false,
		"eee............": false,
		"eeeeoeeee":       false,
		"eeeemeeeeee":     true,
	} {
		dog, stuck := watchdog{patience: 5 * time.Minute}, false
		for minute, letter := range events {
			stuck = stuck || dog.observe(hosts.Event{Kind: kinds[letter]}, time.Unix(60*int64(minute), 0)) != nil
		}
		if stuck != want {
			t.Errorf("%s: stuck = %v, want %v", events, stuck, want)
		}
	}
}
