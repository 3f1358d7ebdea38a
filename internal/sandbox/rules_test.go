package sandbox

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"agenticmail/hosts"
	"agenticmail/internal/sys/environ"
	"agenticmail/personas"
)

// machine has a home, two credentials and some links.
var machine = layout{
	secrets:     []string{"/u/mail/private", "/u/mail/config.toml", "/u/.aws/mailbox"},
	home:        []string{"/u/mail"},
	credentials: []string{"/u/.ssh", "/u/.aws", "/u/.absent"},
	real:        strings.NewReplacer("/to-mail", "/u/mail", "/work/planted", "/u/bin", "/work/to-keys", "/u/.ssh", "/to-data", "/data").Replace,
	exists:      func(path string) bool { return !strings.Contains(path, "absent") },
}

func TestWhatASandboxHidesAndOpens(t *testing.T) {
	const usual = "/u/.aws /u/.aws/mailbox /u/.ssh /u/mail /u/mail/config.toml /u/mail/private"
	type persona = personas.Persona
	for name, c := range map[string]struct {
		spec                                Spec
		hidden, readable, writable, refusal string
	}{
		"by default": {hidden: usual},
		"a credential is opened, but not the daemon's file in it": {
			spec: Spec{Persona: persona{Readable: []string{"/u/.aws"}}}, hidden: strings.TrimPrefix(usual, "/u/.aws "), readable: "/u/.aws",
		},
		"a part of a credential":   {spec: Spec{Persona: persona{Readable: []string{"/u/.ssh/known_hosts"}}}, hidden: usual, readable: "/u/.ssh/known_hosts"},
		"a parent opens nothing":   {spec: Spec{Persona: persona{Readable: []string{"/u"}, Writable: []string{"/u"}}}, hidden: usual, writable: "/u"},
		"a grant adds a folder":    {spec: Spec{Persona: persona{Writable: []string{"/to-data", "/absent"}}, Grant: Grant{Writable: []string{"/more"}}}, hidden: usual, writable: "/data /more"},
		"links that it could make": {spec: Spec{Persona: persona{Readable: []string{"/work/to-keys"}, Writable: []string{"/work/planted"}}}, hidden: usual},
		"a worktree":               {spec: Spec{Workspace: "/u/mail/trees/1", Repository: []string{"/repo/.git"}}, hidden: usual, readable: "/u/mail/trees/1/.git /repo/.git"},
		"the home as workspace":    {spec: Spec{Workspace: "/u/mail"}, hidden: strings.Replace(usual, " /u/mail ", " ", 1)},

		"a workspace among the secrets": {spec: Spec{Workspace: "/u/mail/private/x"}, refusal: "secrets"},
		"reading the config":            {spec: Spec{Persona: persona{Readable: []string{"/u/mail/config.toml"}}}, refusal: "stay hidden"},
		"reading a password":            {spec: Spec{Persona: persona{Readable: []string{"/u/.aws/mailbox"}}}, refusal: "stay hidden"},
		"reading another workspace":     {spec: Spec{Persona: persona{Readable: []string{"/u/x/../mail/workspaces/b"}}}, refusal: "stay hidden"},
		"writing the home by a link":    {spec: Spec{Persona: persona{Writable: []string{"/to-mail"}}}, refusal: "stay hidden"},
		"a grant of a credential":       {spec: Spec{Grant: Grant{Writable: []string{"/u/.ssh"}}}, refusal: "credentials"},
		"writing everything":            {spec: Spec{Persona: persona{Writable: []string{"/"}}}, refusal: "full access"},
		"a relative path":               {spec: Spec{Persona: persona{Writable: []string{"data"}}}, refusal: "full path"},
		"a pattern":                     {spec: Spec{Persona: persona{Writable: []string{"/data/*"}}}, refusal: "one path"},
	} {
		c.spec.Workspace = cmp.Or(c.spec.Workspace, "/work")
		got, err := machine.files(c.spec)
		if c.refusal != "" {
			if err == nil || !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("%s: got %v, want a refusal that says %q", name, err, c.refusal)
			}
		} else if want := fmt.Sprintf("{[%s] [%s] [%s]}", c.hidden, c.readable, c.writable); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, %v\nwant %s", name, got, err, want)
		}
	}
}

func usersTools() (t tools) {
	t.Go.ModCache, t.Go.SumDB = "/u/go, too/mod", "sums.example.test+0a1b+key"
	t.Go.Proxy = "https://me:pw@Go.example.test:8443/x|http://127.0.0.1:3000,direct"
	t.Npm.Registries = []string{"https://npm.example.test/", "http://10.0.0.7:4873", "http://localhost:4873"}
	return t
}

func TestWhatASandboxReaches(t *testing.T) {
	type persona = personas.Persona
	for _, c := range []struct {
		persona persona
		grant   Grant
		want    string
	}{
		{want: "{false []}"},
		{persona: persona{Network: true}, want: "{true []}"},
		{persona: persona{Network: true, Domains: []string{"a.test"}}, want: "{false [a.test]}"},
		{persona: persona{Domains: []string{"go"}}, want: "{false [go.example.test sums.example.test]}"},
		{persona: persona{Domains: []string{"a.test"}}, grant: Grant{Domains: []string{"npm", "a.test"}}, want: "{false [10.0.0.7 a.test npm.example.test]}"},
		{persona: persona{Domains: []string{"a.test"}}, grant: Grant{Network: true}, want: "{true []}"},
		{persona: persona{Network: true}, grant: Grant{Domains: []string{"a.test"}}, want: "{true []}"},
	} {
		if got := fmt.Sprint(networkOf(c.persona, c.grant, usersTools())); got != c.want {
			t.Errorf("%v and %v with %+v: got %s, want %s", c.persona.Network, c.persona.Domains, c.grant, got, c.want)
		}
	}
}

func TestToolsAskOnlyForWhatTheyCanReach(t *testing.T) {
	const downloads = "file:///u/go%2C%20too/mod/cache/download"
	for name, c := range map[string]struct {
		net                   network
		own                   environ.List
		proxy, sumDB, offline string
	}{
		"no network":         {proxy: downloads, sumDB: "off", offline: "true"},
		"another domain":     {net: network{domains: []string{"a.test"}}, proxy: downloads, sumDB: "off"},
		"the proxy's domain": {net: network{domains: []string{"*.example.test"}}, proxy: downloads + ",https://me:pw@Go.example.test:8443/x"},
		"the whole network":  {net: network{open: true}, proxy: downloads + "," + usersTools().Go.Proxy},
		"the account's own":  {net: network{domains: []string{"a.test"}}, own: environ.List{"GOPROXY=https://a.test"}},
	} {
		env := environ.List(toolEnv("/cache", usersTools(), c.net, c.own))
		got := []string{env.Get("GOPROXY"), env.Get("GOSUMDB"), env.Get("CARGO_NET_OFFLINE"), env.Get("PIP_CACHE_DIR")}
		if want := []string{c.proxy, c.sumDB, c.offline, "/cache/pip"}; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestJobsAndMembersShareACacheOnlyWithTheirLike(t *testing.T) {
	readOnly := personas.Persona{Access: hosts.ReadOnly}
	groups := [][]Spec{
		{{Account: "vesper", Workspace: "/a"}, {Account: "vesper", Workspace: "/tree", Repository: []string{"/r"}}},
		{{Account: "job-1", Temporary: true, Workspace: "/a"}, {Account: "job-2", Temporary: true, Workspace: "/a"}},
		{{Account: "job-3", Temporary: true, Workspace: "/a", Persona: readOnly}},
		{{Account: "job-4", Temporary: true, Workspace: "/b"}},
		{{Account: "t.1", Temporary: true, Workspace: "/t/1", Repository: []string{"/r"}}, {Account: "u.1", Temporary: true, Workspace: "/u/1", Repository: []string{"/r"}}},
	}
	groupOf := map[string]int{}
	for i, group := range groups {
		for _, spec := range group {
			if other, seen := groupOf[cacheName(spec)]; seen && other != i {
				t.Errorf("%+v shares the cache of %+v", spec, groups[other])
			}
			groupOf[cacheName(spec)] = i
		}
	}
	if len(groupOf) != len(groups) {
		t.Errorf("got the caches %v, want %d", groupOf, len(groups))
	}
}

func TestAFailedToolchainGetsTheFlagThatWouldHelp(t *testing.T) {
	spec := Spec{Account: "vesper", Workspace: "/work", Persona: personas.Persona{Domains: []string{"*.a.test"}}}
	for _, c := range []struct {
		result Result
		want   string
	}{
		{Result{Code: 127, Output: "sh: go: not found"}, "--env PATH="},
		{Result{Code: 1, Output: "reading file:///m/cache/download/x/@v/v1.zip: no such file"}, "set vesper --domain '*.a.test' --domain go`"},
		{Result{Code: 1, Output: "npm error code ENOTCACHED"}, "--domain go`"},
		{Result{Code: 1, Output: "in /work\nopen /u/.tool/lock: read-only file system"}, "--writable /u/.tool`"},
		{Result{Code: 1, Output: "EACCES: permission denied, open '/u/.ssh/id'"}, "--readable /u/.ssh`"},
		{Result{Code: 1, Output: "mkdir /opt/a;reboot&(b)/c: read-only file system"}, "--writable '/opt/a;reboot&(b)'`"},
		{Result{Code: 1, Output: "go.mod:3: unknown directive"}, "your own shell"},
	} {
		if got := advise(spec, toolchains[0], c.result, machine.credentials); !strings.Contains(got, c.want) {
			t.Errorf("%q: got %q, want %q", c.result.Output, got, c.want)
		}
	}
}
