package codex

import (
	"regexp"
	"strings"
	"time"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/clirun"
	"agenticmail/internal/text/lazy"
)

// sign is wording that identifies a kind of failure, since Codex has no error codes.
type sign struct {
	pattern func() *regexp.Regexp
	kind    hosts.FailureKind
	fix     string
}

func when(pattern string, kind hosts.FailureKind, fix string) sign {
	return sign{lazy.Regexp("(?i)" + pattern), kind, fix}
}

// turnSigns are for a failed turn, and exitSigns for what Codex writes to
// stderr when it cannot begin one. The first match counts.
var (
	turnSigns = []sign{
		when(`hit your usage limit|usage_limit_reached|status:? 429|rate limit`, hosts.Limited, ""),
		when(`quota exceeded|out of credits|spend cap|upgrade to plus|status:? 402`, hosts.Unavailable, "Add credit to the account that Codex uses, or change its plan."),
		when(`missing environment variable`, hosts.Unavailable, "Set it in the daemon's environment."),
		when(`status:? 40[13]|(sign|log) in again|not logged in|refresh token`, hosts.Unavailable, cli.SignInFix()),
		when(`context window|context_length_exceeded`, hosts.ContextFull, ""),
		when(`status:? (40[89]|5\d\d)|high demand|at capacity|capacity is unavailable|overloaded|server_error`, hosts.Outage, ""),
		when(`status:? 413`, hosts.ContextFull, ""),
		when(`status:? 40[45]`, hosts.Rejected, clirun.SettingsFix),
		// The body of a 400 is passed on as it came.
		when(`status:? 4\d\d|^\s*\{|invalid_(request|encrypted_content|prompt)|model.*(not supported|does not exist|not found)`, hosts.BadRequest, ""),
		when(`connection failed|error sending request|stream disconnected|reconnecting\.\.\. \d|waiting for network|timed out|idle timeout`, hosts.Outage, ""),
	}
	exitSigns = []sign{
		when(`no rollout found|is archived|failed to (load|read|parse).*(rollout|thread|session)`, hosts.SessionLost, ""),
		when(`already has an active writer`, hosts.SessionBusy, ""),
		when(`required MCP servers failed`, hosts.Transient, ""),
		when(`not logged in|CODEX_HOME points to`, hosts.Unavailable, cli.SignInFix()),
		when(`unexpected argument|unrecognized subcommand|unknown configuration field`, hosts.Rejected, cli.UpdateFix()),
		when(`error loading config|model provider .* not found|invalid (type|value|transport)|unknown variant`, hosts.Rejected, "Correct Codex's config.toml, or the account's settings."),
		when(`no prompt provided|exceeds the maximum length`, hosts.Rejected, ""),
	}
	// logNoise matches what explains no failure: warnings, logs and Rust's type names.
	logNoise = regexp.MustCompile(`(?im)^(warning: |\d{4}-\S+Z ).*\n?|\[\w+::\S+\] ?`)
)

func match(signs []sign, message string) *hosts.Failure {
	for _, s := range signs {
		if s.pattern().MatchString(message) {
			return &hosts.Failure{Kind: s.kind, Message: message, Fix: s.fix}
		}
	}
	return &hosts.Failure{Kind: hosts.Transient, Message: message}
}

// classify explains a failed turn. now is in the zone that Codex ran in.
func classify(message string, now time.Time) *hosts.Failure {
	failure := match(turnSigns, message)
	switch failure.Kind {
	case hosts.Limited:
		failure.ResetAt = resetTime(message, now)
	case hosts.BadRequest:
		return clirun.Refusal(message)
	}
	return failure
}

func classifyExit(exit hosts.Exit) *hosts.Failure {
	exit.Stderr = logNoise.ReplaceAllString(exit.Stderr, "")
	failure := match(exitSigns, exit.Stderr)
	failure.Message = clirun.LastWords(cli, exit)
	return failure
}

var resetPattern = regexp.MustCompile(`(?i)try again at (?:(\w{3} \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)`)

// resetTime reads "5:12 PM", which is today, or "Dec 28th, 2026 3:12 PM".
// Codex drops the seconds, so the limit has surely lifted a minute later.
func resetTime(message string, now time.Time) time.Time {
	parts := resetPattern.FindStringSubmatch(message)
	if parts == nil {
		return time.Time{}
	}
	day := parts[1] + parts[2]
	if day == "" {
		day = now.Format("Jan 2, 2006")
	}
	at, err := time.ParseInLocation("Jan 2, 2006 3:04 PM", day+" "+parts[3], now.Location())
	if err != nil {
		return time.Time{}
	}
	return at.Add(time.Minute)
}

// zoneOf is the zone in which Codex prints times.
func zoneOf(env clirun.Env) *time.Location {
	if name := strings.TrimPrefix(env.Get("TZ"), ":"); name != "" {
		if zone, err := time.LoadLocation(name); err == nil {
			return zone
		}
	}
	return time.Local
}
