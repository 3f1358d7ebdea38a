package sandbox

import (
	"context"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/sandbox/hostcheck"
)

// Checker gives the checker of a host's CLI.
func (m Machine) Checker(host string) hostcheck.Checker {
	if check := m.config.Hosts[host].Check; check != nil && !*check {
		return hostcheck.Checker{}
	}
	return hostcheck.Checker{Home: m.home, Host: m.hosts[host], Env: m.env, Backoff: time.Duration(m.config.Dispatcher.Backoff)}
}

// Admit returns nil if a host may be given work at an access level. Below full
// access, it first checks a CLI that has changed, which takes some seconds.
func (m Machine) Admit(ctx context.Context, host string, access hosts.Access) *hosts.Failure {
	if access == hosts.Full {
		return nil
	}
	record, err := m.Checker(host).Ensure(ctx)
	if err != nil {
		return &hosts.Failure{Kind: hosts.Interrupted, Message: "the host's check was stopped"}
	}
	return record.Failure(host)
}
