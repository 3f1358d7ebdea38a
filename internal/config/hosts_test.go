package config

import (
	"os"
	"strings"
	"testing"

	"agenticmail/hosts"
	"agenticmail/internal/home"
)

func TestAHostIsDefinedByItsProtocol(t *testing.T) {
	dir := home.Dir(t.TempDir())
	cfg, err := parse(dir, hostNames, []byte("[hosts.Mine]\nprotocol = 'ACP'\nargs = ['--acp']\nfolders = ['mine']\nvariables = ['KEY']"))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, cfg.Dispatcher.Hosts, []string{"alpha", "beta", "mine"})
	equal(t, cfg.HostOptions("mine").Custom, &hosts.Custom{Name: "mine", Args: []string{"--acp"}, Folders: []string{string(dir) + "/mine"}, Variables: []string{"KEY"}})

	for text, want := range map[string]string{
		"[hosts.mine]\ncommand = 'x'":                         `line 1: hosts.mine is not a known host`,
		"[hosts.mine]\nprotocol = 'mcp'":                      `line 2: hosts.mine.protocol cannot be "mcp"`,
		"[hosts.alpha]\nargs = ['x']":                         "is built in",
		"[hosts.'../up']\nprotocol = 'acp'":                   "cannot be a host's name",
		"[hosts.mine]\nprotocol = 'acp'\nvariables = ['A=b']": "names of variables",
	} {
		if _, err := parse(dir, hostNames, []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

type absentHost struct{ hosts.Host }

func (absentHost) Present() bool { return false }

func TestAnAbsentOptionalHostRunsOnlyIfTheFileNamesIt(t *testing.T) {
	dir := home.Dir(t.TempDir())
	live := NewLive(Default(hostNames))
	live.Offer(map[string]hosts.Host{"alpha": struct{ hosts.Host }{}, "beta": absentHost{}})
	for text, want := range map[string]string{
		"":                               "alpha",
		"[hosts.beta]":                   "alpha beta",
		"[dispatcher]\nhosts = ['beta']": "beta",
		"[dispatcher]\nhosts = []":       "",
		"[hosts.new]\nprotocol = 'acp'":  "alpha", // until the daemon restarts
	} {
		if err := os.WriteFile(dir.ConfigFile(), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, err := live.Reload(dir)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, strings.Join(cfg.Dispatcher.Hosts, " "), want)
	}
}

// The first host is the default for teams and init.
func TestAReloadKeepsTheOrderOfTheHosts(t *testing.T) {
	cfg, err := NewLive(Default([]string{"beta", "alpha"})).Reload(home.Dir(t.TempDir()))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, cfg.Dispatcher.Hosts, []string{"beta", "alpha"})
}
