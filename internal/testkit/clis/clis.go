// Package clis runs the project's own copies of the host CLIs in an
// environment built from nothing, so that a test, demo or benchmark never
// touches the settings, sign-in or bill of the person who runs it.
package clis

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// The folders that Env makes under its dir.
const (
	HomeDir   = "home"
	CodexDir  = "codex"
	ClaudeDir = "claude"
)

// Key is the API key that Claude Code sends to the scripted model.
const Key = "sk-scripted-model"

// Root returns the project's folder: the nearest one, from the working
// directory up, that holds a go.mod.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("no go.mod in or above the working directory: run this inside the project")
}

// Bin returns the folder that holds codex and claude, or says how to install them.
func Bin() (string, error) { return bin("", "codex", "claude") }

// bin finds programs in a folder of .tools or, under `make test HOSTS=latest`, of .tools/latest.
func bin(folder string, names ...string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	if os.Getenv("HOSTS") == "latest" {
		folder = filepath.Join("latest", folder)
	}
	bin := filepath.Join(root, ".tools", folder, "node_modules", ".bin")
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(bin, name)); err != nil {
			return "", fmt.Errorf("%s is not installed, which `make test` does: %w", name, err)
		}
	}
	if _, err := exec.LookPath("node"); err != nil {
		return "", fmt.Errorf("the CLIs need Node.js: %w", err)
	}
	return bin, nil
}

// Env makes scratch homes under dir and returns a whole environment in which
// both CLIs talk to the scripted model at modelURL, and do not retry.
func Env(dir, modelURL string) ([]string, error) {
	bin, err := Bin()
	if err != nil {
		return nil, err
	}
	node, err := exec.LookPath("node")
	if err != nil {
		return nil, err
	}
	home, codex, claude := filepath.Join(dir, HomeDir), filepath.Join(dir, CodexDir), filepath.Join(dir, ClaudeDir)
	for _, folder := range []string{home, codex, claude} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return nil, err
		}
	}
	if err := os.WriteFile(filepath.Join(codex, "config.toml"), fmt.Appendf(nil, codexConfig, modelURL+"/v1"), 0o600); err != nil {
		return nil, err
	}
	return []string{
		"PATH=" + strings.Join(slices.Compact([]string{bin, filepath.Dir(node), "/usr/bin", "/bin"}), ":"),
		"HOME=" + home,
		"CODEX_HOME=" + codex,
		"CLAUDE_CONFIG_DIR=" + claude,
		"CLAUDE_CODE_TMPDIR=" + dir,
		"ANTHROPIC_BASE_URL=" + modelURL,
		"ANTHROPIC_API_KEY=" + Key,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"CLAUDE_CODE_MAX_RETRIES=0",
		"DISABLE_AUTOUPDATER=1",
	}, nil
}

const codexConfig = `model_provider = "scripted"
check_for_update_on_startup = false

[analytics]
enabled = false

[features]
plugins = false
apps = false

[model_providers.scripted]
name = "scripted"
base_url = %q
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
`
