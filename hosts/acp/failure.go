package acp

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/clirun"
	"agenticmail/internal/text/lazy"
)

// The protocol's errors for a CLI that is signed out, and for a request that is wrong.
const authRequired, invalidParams = -32000, -32602

// The protocol has no kinds of failure, so they are read from the services' words.
var (
	// saidError matches a failure that Copilot CLI gives as the whole of a turn's final message.
	saidError = lazy.Regexp(`^Error: ([45]\d\d)\b`)

	tooLong   = lazy.Regexp(`(?i)context.(length|window|overflow)|prompt is too long|too large to compact|exceeds the maximum number of tokens`)
	noCredit  = lazy.Regexp(`(?i)\bcredits?\b|billing|insufficient.(quota|balance|funds)`)
	signedOut = lazy.Regexp(`(?i)api.key|unauthori[sz]ed|authenticat|forbidden|invalid_grant|token refresh`)
	capped    = lazy.Regexp(`(?i)usage.limit`)
	limited   = lazy.Regexp(`(?i)\b429\b|rate.limit|usage.limit|quota|too many requests|resource.exhausted`)
	outage    = lazy.Regexp(`(?i)overloaded|unavailable|bad gateway|internal server error|(cannot|unable to) connect|connection error|fetch failed|timed out|\bE(CONN[A-Z]+|NOTFOUND|AI_AGAIN|TIMEDOUT)\b`)
)

// classify gives the kind of a request's failure. Gemini CLI uses the service's HTTP status as the code.
func (h *Host) classify(err *sdk.RequestError) *hosts.Failure {
	if err.Code == authRequired {
		return h.serviceFailure(http.StatusUnauthorized, errorText(err))
	}
	return h.serviceFailure(max(err.Code, 0), errorText(err))
}

// errorText adds the details, without which a message is often just "Internal error".
func errorText(err *sdk.RequestError) string {
	data, _ := clirun.Decode[struct{ Details string }](err.Data)
	return strings.TrimSuffix(cmp.Or(err.Message, fmt.Sprint("error ", err.Code))+": "+data.Details, ": ")
}

// serviceFailure classifies a failed request to the model. status is 0 if it is not known.
func (h *Host) serviceFailure(status int, message string) *hosts.Failure {
	failure := &hosts.Failure{Kind: hosts.Transient, Message: message}
	says := func(words func() *regexp.Regexp) bool { return status == 0 && words().MatchString(message) }
	switch {
	// A spending cap may come as a 400.
	case status == http.StatusTooManyRequests, capped().MatchString(message):
		failure.Kind = hosts.Limited
	case status == http.StatusRequestEntityTooLarge, tooLong().MatchString(message):
		failure.Kind = hosts.ContextFull
	case says(limited):
		failure.Kind = hosts.Limited
	case status == http.StatusPaymentRequired, status < 500 && noCredit().MatchString(message):
		failure.Kind, failure.Fix = hosts.Unavailable, "Add credit to the account that "+h.cli.Title+" uses, or change its plan."
	// Google answers a wrong key with 400.
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status <= http.StatusBadRequest && signedOut().MatchString(message):
		failure.Kind, failure.Fix = hosts.Unavailable, h.cli.SignInFix()
	case status >= 500, status == http.StatusRequestTimeout, says(outage):
		failure.Kind = hosts.Outage
	case status == http.StatusNotFound:
		failure.Kind, failure.Fix = hosts.Rejected, clirun.SettingsFix
	case status != 0:
		return clirun.Refusal(message)
	}
	return failure
}

// retryCause is how a turn would fail if the CLI's retries did.
func retryCause(message string) hosts.FailureKind {
	if limited().MatchString(message) {
		return hosts.Limited
	}
	return hosts.Outage
}

// classifyStop returns nil for a prompt that has ended well. said is the agent's last message.
func (h *Host) classifyStop(reason sdk.StopReason, said string) *hosts.Failure {
	ended := func(kind hosts.FailureKind, why string) *hosts.Failure {
		return &hosts.Failure{Kind: kind, Message: h.cli.Title + " ended the turn early: " + why}
	}
	switch reason {
	case sdk.StopReasonEndTurn:
		if match := saidError().FindStringSubmatch(strings.TrimSpace(said)); match != nil && h.opts.Custom != nil {
			status, _ := strconv.Atoi(match[1]) // three digits
			return h.serviceFailure(status, said)
		}
		return nil
	case sdk.StopReasonMaxTokens:
		return ended(hosts.ContextFull, "the conversation or the answer is too long for the model")
	case sdk.StopReasonRefusal:
		return ended(hosts.BadRequest, "the model refused")
	case sdk.StopReasonMaxTurnRequests:
		return ended(hosts.BadRequest, "the model was going round in a loop, or took too many steps")
	default:
		return ended(hosts.Transient, cmp.Or(string(reason), "it gave no reason"))
	}
}
