package cli

import (
	"context"
	"runtime"
	"slices"
	"strings"

	"agenticmail/hosts"
	"agenticmail/internal/setup/install"
	"agenticmail/internal/setup/service"
	"agenticmail/internal/text/spelling"
)

func (s *setup) checkInstallFlags() error {
	for i, host := range s.installs {
		if s.installs[i] = strings.ToLower(host); !slices.Contains(s.hosts.Main(), s.installs[i]) {
			return usageError("--install: %q is not a host; %s", host, spelling.Hint(host, s.hosts.Main()))
		}
	}
	return nil
}

// offerInstalls offers the installer of each host that is on this machine and lacks it.
func (s *setup) offerInstalls(ctx context.Context) error {
	if s.terminal == nil && len(s.installs) == 0 {
		return nil
	}
	s.heading("Optional")
	for _, host := range s.installs {
		if err := s.installInto(ctx, host); err != nil {
			return err
		}
	}
	if s.flags.Changed("install") {
		return nil
	}
	records, err := install.Records(s.home)
	if err != nil {
		return err
	}
	for _, host := range s.agent.offline.Readiness(ctx) {
		if _, can := s.agent.offline.Hosts[host.Name].(hosts.Installer); !can || !host.Found {
			continue
		}
		if slices.ContainsFunc(records, func(r install.Record) bool { return r.Host == host.Name && r.Project == "" }) {
			s.say("Your %s sessions can mail the agents.", host.Name)
			continue
		}
		if err := s.offer("install", "Let your own "+host.Name+" sessions mail the agents?", func() error { return s.installInto(ctx, host.Name) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *setup) installInto(ctx context.Context, host string) error {
	target, err := s.installTarget(host, "")
	if err != nil {
		return err
	}
	return s.runInstall(ctx, target, install.Options{}, "")
}

func (s *setup) offerService(ctx context.Context) error {
	manager, unsupported := service.For(runtime.GOOS, s.home)
	switch {
	case s.flags.Changed("service"):
	case unsupported != nil:
		return nil //nolint:nilerr // nobody asked for what this system lacks
	case manager.Installed():
		s.say("The service starts the daemon at every login.")
		return nil
	}
	return s.offer("service", "Start the daemon at every login?", func() error {
		if unsupported != nil {
			return unsupported
		}
		d, err := s.serviceDaemon(nil)
		if err != nil {
			return err
		}
		if err = s.installService(ctx, manager, d); err != nil && !manager.Installed() {
			// The daemon was stopped for the service, and the reply to the welcome mail needs one.
			if _, err := s.ensureDaemon(ctx); err != nil {
				return err
			}
			s.say("The daemon runs in the background again.")
		}
		return err
	})
}

// offer does something optional, if the answer is yes.
func (s *setup) offer(flag, question string, do func() error) error {
	return s.repeat(func() error {
		if yes, err := s.confirm(flag, question, false); err != nil || !yes {
			return err
		}
		return do()
	})
}
