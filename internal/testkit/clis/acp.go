package clis

import (
	"fmt"
	"os"
	"path/filepath"

	"agenticmail/internal/sys/environ"
)

// The user's settings of Gemini CLI and OpenCode, under the dir of Env.
const (
	GeminiSettings   = HomeDir + "/.gemini/settings.json"
	OpenCodeSettings = HomeDir + "/.config/opencode/opencode.json"
)

// GeminiKey is the API key that Gemini CLI sends to the scripted model.
const GeminiKey = "gemini-scripted-key"

// ACPBin returns the folder that holds gemini and opencode, or says how to install them.
func ACPBin() (string, error) { return bin("acp", "gemini", "opencode") }

// WithACP adds Gemini CLI and OpenCode to the environment that Env made for dir and modelURL.
func WithACP(env environ.List, dir, modelURL string) ([]string, error) {
	bin, err := ACPBin()
	if err != nil {
		return nil, err
	}
	config := filepath.Dir(OpenCodeSettings)
	for name, text := range map[string]string{
		GeminiSettings:   geminiSettings,
		OpenCodeSettings: fmt.Sprintf(openCodeSettings, modelURL+"/v1"),
		// Without these two, OpenCode downloads its library for plugins.
		config + "/node_modules/.keep": "",
		config + "/package-lock.json":  `{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}`,
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	return append(env.With("PATH", bin+":"+env.Get("PATH")),
		// Whatever else they would download, such as ripgrep, is asked of the scripted model, which refuses.
		"HTTPS_PROXY="+modelURL, "NO_PROXY=127.0.0.1,localhost", "npm_config_registry="+modelURL,
		"GEMINI_API_KEY="+GeminiKey, "GOOGLE_GEMINI_BASE_URL="+modelURL,
		"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1"), nil
}

const geminiSettings = `{
	"model": {"name": "gemini-2.5-pro"},
	"general": {"maxAttempts": 1, "enableAutoUpdate": false},
	"privacy": {"usageStatisticsEnabled": false},
	"tools": {"useRipgrep": false}
}`

const openCodeSettings = `{
	"model": "scripted/usual",
	"enabled_providers": ["scripted"],
	"provider": {"scripted": {
		"npm": "@ai-sdk/openai-compatible",
		"options": {"baseURL": %q, "apiKey": "opencode-scripted-key"},
		"models": {
			"usual": {"modalities": {"input": ["text", "image"], "output": ["text"]}, "cost": {"input": 1, "output": 1}, "limit": {"context": 1000000, "output": 10000}},
			"other": {"variants": {"low": {"reasoningEffort": "low"}, "high": {"reasoningEffort": "high"}}}
		}
	}}
}`
