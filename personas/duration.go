package personas

import (
	"fmt"
	"strings"
	"time"
)

// Duration is a time.Duration that is written as text, such as "30m".
type Duration time.Duration

// String leaves out the zero minutes and seconds that time.Duration ends with.
func (d Duration) String() string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(time.Duration(d).String())
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(strings.ReplaceAll(fold(string(text)), " ", ""))
	if err != nil {
		return fmt.Errorf("%q is not a duration; write one such as 90s, 30m or 2h", text)
	}
	*d = Duration(parsed)
	return nil
}
