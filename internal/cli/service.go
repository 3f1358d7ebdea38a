package cli

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin"
	"agenticmail/internal/door/api"
	"agenticmail/internal/home"
	"agenticmail/internal/setup/service"
)

// serviceStart is how long a service manager gets to bring the daemon up.
const serviceStart = 30 * time.Second

func (a *app) service() *cobra.Command {
	var extra []string
	var dryRun bool
	install := a.command("install", "Start the daemon now and at every login, with this shell's PATH and sign-in variables", 0, 0, func(ctx context.Context, _ []string) error {
		manager, err := service.For(runtime.GOOS, a.home)
		if err != nil {
			return err
		}
		d, err := a.serviceDaemon(extra)
		if err != nil {
			return err
		}
		if !dryRun {
			return a.installService(ctx, manager, d)
		}
		unit, err := manager.Unit(d)
		a.say("%s", strings.TrimSpace(string(unit)))
		return err
	})
	install.Flags().StringSliceVar(&extra, "env", nil, "also pass on the environment variable `NAME` (repeatable)")
	install.Flags().BoolVar(&dryRun, "dry-run", false, "print the unit, and change nothing")

	return group("service", "Run the daemon under systemd or launchd", install,
		a.command("uninstall", "Stop and remove the service; mail and accounts stay", 0, 0, func(ctx context.Context, _ []string) error {
			manager, err := service.For(runtime.GOOS, a.home)
			switch {
			case err != nil:
			case !manager.Installed():
				a.say("No service is installed.")
			default:
				if err = manager.Uninstall(ctx, a.home); err == nil {
					a.say("Removed %s.", manager.File)
				}
			}
			return err
		}))
}

// serviceDaemon describes a daemon that behaves as one started from this shell would.
func (a *app) serviceDaemon(extra []string) (service.Daemon, error) {
	cfg, err := a.loadConfig()
	if err != nil {
		return service.Daemon{}, err
	}
	for _, name := range extra {
		if _, set := os.LookupEnv(name); !set {
			return service.Daemon{}, usageError("--env takes the name of a variable that is set here, and %s is not", name)
		}
	}
	names := slices.Concat(extra, cfg.SecretEnv(), []string{"PATH", "LANG", "TZ", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"})
	prefixes := []string{"AGENTICMAIL_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"}
	for _, host := range a.hosts.Make(cfg) {
		prefixes = append(prefixes, host.Variables()...)
	}
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == home.Env || !slices.Contains(names, name) && !slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(name, p) })
	})
	program, err := os.Executable()
	return service.Daemon{
		Program: program, Home: a.home, Env: append(env, home.Env+"="+string(a.home)), Drain: time.Duration(cfg.Dispatcher.Drain),
	}, err
}

// installService hands over from any daemon that runs, and waits for the service's own.
func (a *app) installService(ctx context.Context, manager service.Manager, d service.Daemon) error {
	if _, err := a.stopDaemon(ctx); err != nil {
		return err
	}
	if err := manager.Install(ctx, d); err != nil {
		return fmt.Errorf("%w\nNo service was installed. `agenticmail start` runs the daemon without one", err)
	}
	var names []string
	for name := range d.Env.All() {
		names = append(names, name)
	}
	a.say("Wrote %s.\nIts environment is in %s: %s.", manager.File, a.home.ServiceEnv(), strings.Join(names, ", "))
	for deadline := time.Now().Add(serviceStart); time.Now().Before(deadline); time.Sleep(pollEvery) {
		if _, err := api.Process.Call(ctx, a.client, admin.None{}); err == nil {
			a.say("The daemon is running. %s", manager.Advice)
			return nil
		}
	}
	return fmt.Errorf("the service is installed, but its daemon does not answer. %s", manager.Advice)
}
