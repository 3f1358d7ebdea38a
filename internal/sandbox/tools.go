package sandbox

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/sys/environ"
	"agenticmail/personas"
)

// tools is how the user's own toolchains are set up. One that is not installed,
// or was not asked, has zero values.
type tools struct {
	Go struct {
		ModCache string `json:"GOMODCACHE"`
		Proxy    string `json:"GOPROXY"`
		SumDB    string `json:"GOSUMDB"`
	}
	Npm struct {
		Cache      string
		Registries []string
	}
}

const askTimeout = 30 * time.Second

// askTools asks each tool for its settings. npm is slow to start, so it is asked only if needed.
func (m Machine) askTools(ctx context.Context, spec Spec) (t tools) {
	m.ask(ctx, &t.Go, "go", "env", "-json", "GOMODCACHE", "GOPROXY", "GOSUMDB")
	if len(projects(spec.Workspace, npmManifest)) == 0 && !slices.Contains(slices.Concat(spec.Persona.Domains, spec.Grant.Domains), personas.DomainNpm) {
		return t
	}
	var settings map[string]json.RawMessage
	// With a folder for logs that cannot be made, npm leaves the user's alone.
	m.ask(ctx, &settings, "npm", "config", "list", "--json", "--no-update-notifier", "--logs-dir="+os.DevNull, "--logs-max=0")
	for key, raw := range settings {
		var value string
		switch {
		case json.Unmarshal(raw, &value) != nil:
		case key == "cache":
			t.Npm.Cache = value
		case key == "registry", strings.HasSuffix(key, ":registry"):
			t.Npm.Registries = append(t.Npm.Registries, value)
		}
	}
	return t
}

// ask runs a tool outside the sandbox, and so away from any project's settings,
// which an agent could have written. It decodes the JSON that the tool prints.
func (m Machine) ask(ctx context.Context, into any, tool string, args ...string) {
	path, err := hosts.Options{Env: m.env}.LookPath(tool)
	if err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = "/", m.env, time.Second
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, into)
	}
	if err != nil {
		slog.Warn("cannot read a tool's settings, so sandboxes do without its downloads", "tool", path, "error", err)
	}
}

// cacheFolders are the variables that move each tool's cache, with its place in the agent's.
var cacheFolders = [][2]string{
	{"XDG_CACHE_HOME", "xdg"},
	{"GOCACHE", "go-build"}, {"GOPATH", "go"}, {"GOMODCACHE", "go/pkg/mod"}, {"GOLANGCI_LINT_CACHE", "golangci-lint"},
	{"npm_config_cache", npmFolder}, {"NPM_CONFIG_CACHE", npmFolder}, {"YARN_GLOBAL_FOLDER", "yarn"}, {"pnpm_config_store_dir", "pnpm"},
	{"BUN_INSTALL_CACHE_DIR", "bun"}, {"DENO_DIR", "deno"},
	{"CARGO_HOME", cargoFolder},
	{"PIP_CACHE_DIR", "pip"}, {"UV_CACHE_DIR", "uv"}, {"POETRY_CACHE_DIR", "poetry"}, {"PYTHONPYCACHEPREFIX", "pycache"},
	{"MYPY_CACHE_DIR", "mypy"}, {"RUFF_CACHE_DIR", "ruff"},
	{"GRADLE_USER_HOME", "gradle"}, {"COMPOSER_CACHE_DIR", "composer"}, {"CCACHE_DIR", "ccache"},
}

// toolEnv gives the variables that make toolchains use the agent's cache, and
// ask only for hosts that they can reach. own are the account's variables.
func toolEnv(cache string, t tools, net network, own environ.List) []string {
	var env []string
	for _, folder := range cacheFolders {
		env = append(env, folder[0]+"="+filepath.Join(cache, folder[1]))
	}
	env = append(env, "npm_config_update_notifier=false")
	if !net.open {
		env = append(env, "npm_config_audit=false", "npm_config_prefer_offline=true", "PIP_DISABLE_PIP_VERSION_CHECK=1")
	}
	if net.none() {
		env = append(env, "npm_config_offline=true", "CARGO_NET_OFFLINE=true")
	}
	if t.Go.ModCache != "" && !own.Has("GOPROXY") {
		env = append(env, goEnv(t, net)...)
	}
	return env
}

// goEnv puts the user's module cache, which has the layout of a proxy, before
// those of their proxies that can be reached.
func goEnv(t tools, net network) []string {
	downloads := url.URL{Scheme: "file", Path: filepath.Join(t.Go.ModCache, "cache", "download")}
	local := strings.ReplaceAll(downloads.String(), ",", "%2C")
	if net.open {
		return []string{"GOPROXY=" + local + "," + t.Go.Proxy}
	}
	// Private modules would bypass every proxy, the user's downloads too.
	env := []string{"GONOPROXY=none"}
	proxies := slices.DeleteFunc(splitGoProxy(t.Go.Proxy), func(proxy string) bool {
		return !strings.HasPrefix(proxy, "file:") && !net.reaches(proxy)
	})
	if !slices.ContainsFunc(proxies, net.reaches) {
		// All that can be had is on this machine, and was checked when it was downloaded.
		env = append(env, "GOSUMDB=off")
	}
	return append(env, "GOPROXY="+strings.Join(append([]string{local}, proxies...), ","))
}

// The files that show which toolchain a folder needs.
const (
	goManifest    = "go.mod"
	npmManifest   = "package.json"
	cargoManifest = "Cargo.toml"
)

// projects lists the folders that hold a manifest: the workspace itself, or
// else those directly in it.
func projects(workspace, manifest string) (dirs []string) {
	if _, err := os.Stat(filepath.Join(workspace, manifest)); err == nil {
		return []string{"."}
	}
	entries, _ := os.ReadDir(workspace) // the turn reports a workspace that is missing
	for _, entry := range entries {
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			if _, err := os.Stat(filepath.Join(workspace, entry.Name(), manifest)); err == nil {
				dirs = append(dirs, entry.Name())
			}
		}
	}
	return dirs
}
