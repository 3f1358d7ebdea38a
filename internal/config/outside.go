package config

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"agenticmail/personas"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	notifyTypes  = []string{"mail", "webhook", "slack", "discord", "telegram", "command"}
	notifyEvents = []string{"failed", "held", "sign-in", "limit", "team", "bridge"}
	usualPorts   = map[string]string{
		"imaps": "993", "imap": "143", "imap+insecure": "143",
		"smtps": "465", "smtp": "587", "smtp+insecure": "25",
	}
)

func (c *checker) mailboxes(mailboxes []Mailbox) {
	for i := range mailboxes {
		at, m := key{"mailbox", strconv.Itoa(i)}, &mailboxes[i]
		c.address(at.With("address"), &m.Address)
		if slices.ContainsFunc(mailboxes[:i], func(other Mailbox) bool { return other.Address == m.Address }) {
			c.fail(at.With("address"), "is %s, which an earlier [[mailbox]] has too; keep one of them", m.Address)
		}
		if m.Account != "" {
			var err error
			if m.Account, err = personas.ValidName(m.Account); err != nil {
				c.fail(at.With("account"), "is wrong: %v", err)
			}
		}
		if m.Account == "" && strings.Contains(m.Address, "+") {
			c.fail(at.With("address"), "is %s; give it without the + and its tag, since the tag chooses the agent", m.Address)
		}
		c.server(at, "imap", &m.IMAP)
		c.server(at, "smtp", &m.SMTP)
		if countSet(m.PasswordEnv, m.PasswordFile, m.PasswordCommand, m.TokenCommand) != 1 {
			c.fail(at, "needs exactly one of password_env, password_file, password_command and token_command")
		}
		c.variable(at.With("password_env"), m.PasswordEnv)
		c.path(at.With("password_file"), &m.PasswordFile)
		c.path(at.With("ca_file"), &m.CAFile)
		m.Username = cmp.Or(m.Username, m.Address)
		m.Folder = cmp.Or(m.Folder, "INBOX")
		m.AuthservID = fold(m.AuthservID)
	}
}

// server checks a mail server's URL. It never repeats one, which may hold a password.
func (c *checker) server(mailbox key, protocol string, value *string) {
	at := mailbox.With(protocol)
	u, err := url.Parse(fold(*value))
	if err != nil || u.Hostname() == "" || usualPorts[u.Scheme] == "" || !strings.HasPrefix(u.Scheme, protocol) {
		c.fail(at, "must be a URL: %[1]ss://HOST:PORT for TLS, or %[1]s://HOST:PORT for STARTTLS", protocol)
		return
	}
	port := cmp.Or(u.Port(), usualPorts[u.Scheme])
	switch {
	case u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || !isPort(port):
		c.fail(at, "takes only a host and a port; the user name, the password and the folder have keys of their own")
	case strings.HasSuffix(u.Scheme, "+insecure") && !isLoopback(u.Hostname()):
		c.fail(at, "would send the password to %s in the clear; +insecure is for loopback only, so use %ss://", u.Hostname(), protocol)
	}
	*value = u.Scheme + "://" + net.JoinHostPort(u.Hostname(), port)
}

func (c *checker) notify(at key, n *Notify, operatorEmail string) {
	c.choice(at.With("type"), &n.Type, notifyTypes)
	c.variable(at.With("url_env"), n.URLEnv)
	c.variable(at.With("token_env"), n.TokenEnv)
	if u, err := url.Parse(n.URL); n.URL != "" && (err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http") {
		c.fail(at.With("url"), "must begin with https:// or http://")
	}
	for i := range n.Events {
		c.choice(at.With("events"), &n.Events[i], notifyEvents)
	}
	need := func(has bool, what string) {
		if !has {
			c.fail(at, "of type %s needs %s", n.Type, what)
		}
	}
	switch n.Type {
	case "mail":
		need(operatorEmail != "", "operator_email, at the top of the file")
	case "webhook", "slack", "discord":
		need(countSet(n.URL, n.URLEnv) == 1, "exactly one of url and url_env")
	case "telegram":
		need(countSet(n.TokenEnv, n.ChatID) == 2, "token_env and chat_id")
	case "command":
		need(n.Command != "", "command")
	}
}

// variable never repeats a bad name: most often it is the secret itself.
func (c *checker) variable(at key, name string) {
	if name != "" && !variableName.MatchString(name) {
		c.fail(at, "must be the name of an environment variable, such as MY_SECRET, with no $")
	}
}

func countSet(values ...string) int {
	return len(slices.DeleteFunc(values, func(value string) bool { return value == "" }))
}
