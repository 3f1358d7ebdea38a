package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"agenticmail/internal/testkit/clis"
	"agenticmail/internal/testkit/rig"
)

// systemctl stands in for a user's systemd, which a test machine need not have.
// It starts the unit's own command with the unit's own environment.
const systemctl = `#!/bin/sh
echo "$*" >>"$HOME/systemctl.log"
[ ! -e "$HOME/no-bus" ] || { echo "Failed to connect to bus" >&2; exit 1; }
unit=$HOME/.config/systemd/user/agenticmail.service
run() { env -i HOME="$HOME" sh -ac ". '$(sed -n 's/^EnvironmentFile=//p' "$unit")'; $(sed -n "s/^ExecStart=\(.*\) serve/\1 $1/p" "$unit")"; }
case $2 in
enable) run start ;;
disable) run stop ;;
esac
`

func TestTheServiceTakesOverWithTheShellsSignIn(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("this would use the machine's own launchd")
	}
	r := start(t, rig.Options{Env: []string{"WANTED=yes", "UNRELATED_SECRET=hush"}})
	user, bin := filepath.Join(r.Dir, clis.HomeDir), t.TempDir()
	mustWrite(t, filepath.Join(bin, "systemctl"), systemctl)
	r.Env[0] = strings.Replace(r.Env[0], "PATH=", "PATH="+bin+":", 1)
	r.Agent("vesper", "claudecode")

	wantContains(t, "install", r.Run("service", "install", "--env", "WANTED"), "ANTHROPIC_API_KEY", "WANTED", "The daemon is running")
	wantEqual(t, "the answer", r.Ask("vesper", "Hello").Text, "ok")
	unitFile := filepath.Join(user, ".config/systemd/user/agenticmail.service")
	unit, _ := os.ReadFile(unitFile)
	env, _ := os.ReadFile(r.Home.ServiceEnv())
	if strings.Contains(string(unit), clis.Key) || strings.Contains(string(env), "hush") {
		t.Errorf("a secret is out of place:\n%s\n%s", unit, env)
	}

	r.Run("service", "uninstall")
	wantRefused(t, r, 1, []string{"status"}, "not running")
	mustWrite(t, filepath.Join(user, "no-bus"), "")
	wantRefused(t, r, 1, []string{"service", "install"}, "Failed to connect to bus", "agenticmail start")
	for _, name := range []string{unitFile, r.Home.ServiceEnv()} {
		if _, err := os.Stat(name); err == nil {
			t.Errorf("%s was left behind", name)
		}
	}
}
