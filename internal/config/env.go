package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"agenticmail/internal/home"
	"agenticmail/personas"
)

const (
	databaseEnv  = "AGENTICMAIL_DATABASE_URL"
	workspaceEnv = "AGENTICMAIL_WORKER_CWD"
)

// override applies the variables that beat the file.
func (c *Config) override(getenv func(string) string) error {
	var faults []error
	number := func(name string, least int, set func(int)) {
		text := strings.TrimSpace(getenv(name))
		if text == "" {
			return
		}
		n, err := strconv.Atoi(text)
		if err != nil || n < least {
			faults = append(faults, fmt.Errorf("%s is %q; set it to a whole number, %d or more, or unset it", name, text, least))
			return
		}
		set(n)
	}
	milliseconds := func(d *personas.Duration) func(int) {
		return func(n int) { *d = personas.Duration(time.Duration(n) * time.Millisecond) }
	}
	d := &c.Dispatcher
	number("AGENTICMAIL_DISPATCHER_MAX", 1, func(n int) { d.MaxConcurrent = n })
	number("AGENTICMAIL_DISPATCHER_MAX_WAKES_PER_THREAD", 1, func(n int) { d.MaxWakesPerThread = n })
	number("AGENTICMAIL_DISPATCHER_WAKE_WINDOW_MS", 1, milliseconds(&d.WakeWindow))
	number("AGENTICMAIL_DISPATCHER_COALESCE_MS", 0, milliseconds(&d.Coalesce))
	number("AGENTICMAIL_DISPATCHER_SYNC", 1, milliseconds(&d.Sweep))

	if url := strings.TrimSpace(getenv(databaseEnv)); url != "" {
		if c.Database = url; !isPostgres(url) {
			faults = append(faults, fmt.Errorf("%s %s", databaseEnv, wantPostgres))
		}
	}
	if folder := getenv(workspaceEnv); folder != "" {
		var err error
		if d.Workspace, err = home.Resolve(folder, ""); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w; give the full path", workspaceEnv, err))
		}
		for name, host := range c.Hosts {
			host.Workspace = ""
			c.Hosts[name] = host
		}
	}
	return errors.Join(faults...)
}
