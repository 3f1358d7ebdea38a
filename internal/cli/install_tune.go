package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin"
	"agenticmail/internal/config"
	"agenticmail/internal/door/api"
	"agenticmail/personas"
)

// tuning is the dispatcher's settings that tune changes, in its flags' units.
type tuning struct {
	MaxConcurrent     int64 `json:"maxConcurrent"`
	MaxWakesPerThread int64 `json:"maxWakesPerThread"`
	WakeWindowMs      int64 `json:"wakeWindowMs"`
	WakeCoalesceMs    int64 `json:"wakeCoalesceMs"`
	SyncMs            int64 `json:"syncMs"`
}

func tuningOf(d config.Dispatcher) *tuning {
	ms := func(d personas.Duration) int64 { return time.Duration(d).Milliseconds() }
	return &tuning{int64(d.MaxConcurrent), int64(d.MaxWakesPerThread), ms(d.WakeWindow), ms(d.Coalesce), ms(d.Sweep)}
}

// tuningKnob ties a field of a tuning to its flag, and to its key under [dispatcher].
type tuningKnob struct {
	value            *int64
	flag, key, usage string
	least            int64
	milliseconds     bool
}

func (t *tuning) knobs() []tuningKnob {
	return []tuningKnob{
		{&t.MaxConcurrent, "max-concurrent", "max_concurrent", "turns at once", 1, false},
		{&t.MaxWakesPerThread, "max-wakes-per-thread", "max_wakes_per_thread", "how often agents may wake one agent in one thread", 1, false},
		{&t.WakeWindowMs, "wake-window-ms", "wake_window", "the span in which those wakes are counted", 1, true},
		{&t.WakeCoalesceMs, "wake-coalesce-ms", "coalesce", "how long an idle agent waits for more mail", 0, true},
		{&t.SyncMs, "sync-ms", "sweep", "how often to look for work that no signal announced", 1, true},
	}
}

// setting is the knob's value as the config file holds it.
func (k tuningKnob) setting() (any, error) {
	const most = math.MaxInt64 / int64(time.Millisecond)
	switch n := *k.value; {
	case n < k.least || n > most:
		return nil, usageError("--%s must be from %d to %d", k.flag, k.least, most)
	case k.milliseconds:
		return personas.Duration(time.Duration(n) * time.Millisecond), nil
	default:
		return n, nil
	}
}

func (a *app) tuneCommand() *cobra.Command {
	var asked tuning
	var reset bool
	cmd := a.withJSON(a.command("tune", "Show or change the daemon's limits, for every host and without a restart", 0, 0, func(ctx context.Context, _ []string) (err error) {
		var changes []config.Change
		for _, knob := range asked.knobs() {
			change := config.Change{Key: "dispatcher." + knob.key}
			if a.changed(knob.flag) {
				if change.Value, err = knob.setting(); err != nil {
					return err
				}
			}
			if change.Value != nil || reset {
				changes = append(changes, change)
			}
		}
		settings, err := a.reconfigure(ctx, changes...)
		if err != nil {
			return err
		}
		now := tuningOf(settings)
		for i, knob := range now.knobs() {
			if a.changed(knob.flag) && *knob.value != *asked.knobs()[i].value {
				fmt.Fprintf(os.Stderr, "--%s is saved, but an AGENTICMAIL_DISPATCHER variable in the daemon's environment beats it.\n", knob.flag)
			}
		}
		return a.present(now, func() {
			table(a, now.knobs(), "", []string{"SETTING", "VALUE", "MEANING"}, func(k tuningKnob) []string { return []string{k.flag, itoa(*k.value), k.usage} })
		})
	}))
	for _, knob := range asked.knobs() {
		cmd.Flags().Int64Var(knob.value, knob.flag, 0, knob.usage)
	}
	cmd.Flags().BoolVar(&reset, "reset", false, "put these settings back to their defaults")
	return cmd
}

// reconfigure writes changes to the config file, has a running daemon apply
// them, and gives the dispatcher's settings that then hold.
func (a *app) reconfigure(ctx context.Context, changes ...config.Change) (config.Dispatcher, error) {
	if len(changes) > 0 {
		if err := config.Set(a.home, a.hosts.Names(), changes...); err != nil {
			return config.Dispatcher{}, err
		}
	}
	if settings, err := api.Reload.Call(ctx, a.client, admin.None{}); !errors.Is(err, api.ErrNoDaemon) {
		return settings, err
	}
	cfg, err := a.loadConfig()
	if err != nil {
		return config.Dispatcher{}, err
	}
	return cfg.Dispatcher, nil
}
