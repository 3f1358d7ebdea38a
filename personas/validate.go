package personas

import (
	"cmp"
	"fmt"
	"net/mail"
	"slices"
	"strings"

	"agenticmail/hosts"
	"agenticmail/internal/text/lazy"
	"agenticmail/internal/text/spelling"
)

var (
	accountName = lazy.Regexp(`^[A-Za-z0-9._-]{1,64}$`)
	// A word is safe as the value of a CLI's flag.
	word = lazy.Regexp(`^[^-\s\pC][^\s\pC]*$`)
)

// ValidName returns name in lower case, if an account or a role may have it.
func ValidName(name string) (string, error) {
	if !accountName().MatchString(name) || name == "." || name == ".." {
		return "", fmt.Errorf("%q is not a valid name; use 1 to 64 letters, digits, dots, hyphens and underscores, such as code-reviewer", name)
	}
	return strings.ToLower(name), nil
}

// Normalized returns p as Parse would: without stray white space, and in lower
// case wherever case means nothing.
func (p Persona) Normalized() Persona {
	for _, field := range []*string{&p.Name, &p.Role, &p.Host, &p.Effort, &p.Tier, &p.ServiceTier, &p.Session} {
		*field = fold(*field)
	}
	for _, field := range []*string{&p.Description, &p.Model, &p.Workspace, &p.Text, &p.Repo, &p.Base, &p.Setup, &p.Verify, &p.Remote, &p.OutputSchema} {
		*field = strings.TrimSpace(*field)
	}
	p.Access = hosts.Access(strings.NewReplacer("_", "-", " ", "-").Replace(fold(string(p.Access))))
	p.MCP = each(p.MCP, strings.TrimSpace)
	p.Domains = each(p.Domains, func(domain string) string { return strings.TrimSuffix(fold(domain), ".") })
	p.Writable = each(p.Writable, strings.TrimSpace)
	p.Readable = each(p.Readable, strings.TrimSpace)
	p.Env = each(p.Env, strings.TrimSpace)
	p.Allow = each(p.Allow, fold)
	p.AllowAutomated = each(p.AllowAutomated, fold)
	p.OnlyFor = each(p.OnlyFor, fold)
	p.Emails = each(p.Emails, fold)
	return p
}

func fold(s string) string { return strings.ToLower(strings.TrimSpace(s)) }

// each maps a list, and drops the items that come out empty.
func each(list []string, clean func(string) string) (cleaned []string) {
	for _, item := range list {
		if item = clean(item); item != "" {
			cleaned = append(cleaned, item)
		}
	}
	return cleaned
}

// Validate reports the first field that has an impossible value. It does not
// know which roles and hosts exist. Call Normalized first on what a person typed.
func (p Persona) Validate() error {
	var timeout error
	if p.Timeout < 0 {
		timeout = fmt.Errorf("timeout cannot be %s; give one such as 30m", p.Timeout)
	}
	return cmp.Or(
		checkName("name", p.Name),
		checkName("role", p.Role),
		checkName("host", p.Host),
		checkWords("model", p.Model),
		checkWords("effort", p.Effort),
		checkChoice("tier", p.Tier, Tiers()...),
		checkChoice("service_tier", p.ServiceTier, "fast", "flex"),
		checkChoice("access", string(p.Access), string(hosts.ReadOnly), string(hosts.WorkspaceWrite), string(hosts.Full)),
		checkChoice("session", p.Session, SessionPerAccount, SessionPerThread),
		checkWords("mcp", p.MCP...),
		checkWords("allow", p.Allow...),
		checkWords("allow_automated", p.AllowAutomated...),
		checkWords("only_for", p.OnlyFor...),
		checkEmails(p.Emails),
		checkDomains(p.Domains),
		checkLines("writable", p.Writable),
		checkLines("readable", p.Readable),
		checkEnv(p.Env),
		p.validateRepo(),
		checkLimit("daily_tokens", p.DailyTokens),
		checkLimit("turn_tokens", p.TurnTokens),
		timeout,
	)
}

func checkEmails(addresses []string) error {
	for i, address := range addresses {
		if parsed, err := mail.ParseAddress(address); err != nil || parsed.Address != address || strings.ContainsAny(address, "*?") {
			return fmt.Errorf("email cannot be %q; give one whole address with no name, such as ada@example.com", address)
		}
		if slices.Contains(addresses[:i], address) {
			return fmt.Errorf("email has %s twice; keep one", address)
		}
	}
	return nil
}

func checkLimit(key string, limit int64) error {
	if limit < 0 {
		return fmt.Errorf("%s cannot be %d; leave it out for no limit", key, limit)
	}
	return nil
}

func checkName(key, name string) error {
	if _, err := ValidName(name); name != "" && err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

func checkWords(key string, values ...string) error {
	for _, value := range values {
		if value != "" && !word().MatchString(value) {
			return fmt.Errorf("%s cannot be %q; give a value with no spaces and no leading hyphen", key, value)
		}
	}
	return nil
}

func checkChoice(key, value string, known ...string) error {
	if value != "" && !slices.Contains(known, value) {
		return fmt.Errorf("%s cannot be %q; %s", key, value, spelling.Hint(value, known))
	}
	return nil
}
