package config

import (
	"net/url"
	"regexp"
	"slices"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	notifyTypes  = []string{"mail", "webhook", "slack", "discord", "telegram", "command"}
	notifyEvents = []string{"failed", "held", "sign-in", "limit", "outage", "team", "bridge"}
)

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
