package acp

import (
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"agenticmail/hosts/internal/clirun"
	"agenticmail/internal/sys/atomicfile"
)

// loginFile holds OpenCode's login to each provider.
const loginFile = "auth.json"

// oauthTokens are the parts of a login that change when it is renewed.
type oauthTokens struct {
	Type    string `json:"type"`
	Refresh string `json:"refresh"`
	Access  string `json:"access"`
	Expires int64  `json:"expires"`
}

var renewing sync.Mutex

// keepRenewedLogins brings tokens that the CLI has renewed in a jail's copy back
// to the user's file, since some providers take each refresh token only once.
// Nothing else comes back: another kind of login can name settings to download.
func keepRenewedLogins(dir, original string) {
	renewing.Lock()
	defer renewing.Unlock()
	var users map[string]json.RawMessage
	if clirun.ReadJSON(original, &users) != nil {
		return
	}
	changed := false
	for provider, renewed := range copiedLogins(dir) {
		var old oauthTokens
		if json.Unmarshal(users[provider], &old) != nil || old.Type != "oauth" || renewed.Type != "oauth" || renewed.Expires <= old.Expires {
			continue
		}
		tokens, _ := json.Marshal(renewed) // strings and a number
		if login, err := merge(users[provider], tokens); err == nil {
			users[provider], changed = login, true
		}
	}
	if !changed {
		return
	}
	data, _ := json.MarshalIndent(users, "", "  ") // each part has been parsed
	if err := atomicfile.Write(original, data, 0o600); err != nil {
		slog.Warn("cannot keep OpenCode's renewed login", "file", original, "error", err)
	}
}

// copiedLogins reads a copy that the agent may have replaced with a link or a pipe.
func copiedLogins(dir string) (logins map[string]oauthTokens) {
	file, err := os.OpenFile(filepath.Join(dir, loginFile), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	if json.NewDecoder(io.LimitReader(file, maxSettings)).Decode(&logins) != nil {
		return nil
	}
	return logins
}
