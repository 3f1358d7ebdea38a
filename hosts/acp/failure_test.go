package acp_test

import (
	"testing"

	"agenticmail/hosts"
	"agenticmail/hosts/acp"
)

func (r *rig) setenv(entries ...string) { r.opts.Env = append(r.opts.Env, entries...) }

func TestAPassingFaultOfOpenCodeIsTriedAgain(t *testing.T) {
	r := newRig(t, hosts.Full)
	r.opts.Custom, r.turn.Model = nil, "small"
	for _, request := range []string{"new", "option", "prompt"} {
		r.setenv("AWKWARD_FAILS=" + request)
		r.host, r.turn.Session = acp.OpenCode(r.opts).Host, ""
		r.fail("say Hello", hosts.Transient, "service failure")
	}
}

func TestASessionIsLostOnlyIfItFailsToLoadTwiceInARow(t *testing.T) {
	r := newRig(t, hosts.Full)
	r.answer("say Hello")
	r.setenv("AWKWARD_FAILS=load")
	r.fail("say Hello", hosts.Transient, "service failure")
	r.setenv("AWKWARD_FAILS=")
	r.answer("say Hello")

	r.setenv("AWKWARD_FAILS=load", "AWKWARD_SAYS=fetch failed")
	r.fail("say Hello", hosts.Outage)
	r.setenv("AWKWARD_SAYS=Invalid session identifier")
	r.fail("say Hello", hosts.Transient)
	r.fail("say Hello", hosts.SessionLost, "Invalid session")
}

func TestTheServicesFaultsAreNotTheMails(t *testing.T) {
	r := newRig(t, hosts.Full)
	r.fail("say Error: 400 You have reached your specified API usage limits", hosts.Limited)
	r.fail("say Error: 400 invalid_grant", hosts.Unavailable, "Sign in")
	r.fail("say Error: 429 Too many tokens a minute for this context window", hosts.Limited)
	for words, kind := range map[string]hosts.FailureKind{
		"Token refresh failed: 400":                                  hosts.Unavailable,
		"Unable to connect. Is the computer able to access the url?": hosts.Outage,
		"getaddrinfo ENOTFOUND example.test":                         hosts.Outage,
		"read ECONNRESET":                                            hosts.Outage,
	} {
		r.setenv("AWKWARD_FAILS=prompt", "AWKWARD_SAYS="+words)
		r.fail("say Hello", kind)
	}
}

func TestAModelWhoseProviderIsSignedOutWaits(t *testing.T) {
	r := newRig(t, hosts.Full)
	r.turn.Model = "other/far"
	r.fail("say Hello", hosts.Unavailable, `"other"`, "Sign in", "model")
	r.turn.Session, r.turn.Model = "", "known/mistyped"
	r.fail("say Hello", hosts.Rejected, "mistyped")
}

func TestAJailThatIsKilledAsItIsTriedCostsOnlyARetry(t *testing.T) {
	r := newRig(t, hosts.ReadOnly)
	r.write("bin/bwrap", "#!/bin/sh\nkill $$")
	r.setenv("PATH=" + r.dir + "/bin")
	r.fail("say Hello", hosts.Transient, "bwrap")
}
