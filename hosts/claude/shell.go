package claude

import (
	"crypto/sha256"
	_ "embed" // for the script
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/clirun"
	"agenticmail/internal/sys/fspath"
	"agenticmail/internal/text/shell"
)

const (
	tempEnv = "CLAUDE_CODE_TMPDIR"
	// shellFileEnv names a script that Claude Code puts before each command.
	// Variables set there reach neither the CLI nor its MCP servers, which run
	// outside the sandbox and must not use a cache that the agent can write.
	shellFileEnv = "CLAUDE_ENV_FILE"
)

//go:embed ignore_mounts.sh
var ignoreMounts string

// tempRoot holds the temporary folders of all turns. It is not in the home,
// because Claude Code replaces a path that is too long for a socket with the
// folder that all its sessions share.
func tempRoot() string { return fmt.Sprint("/tmp/am-", os.Getuid()) }

// makeTemp makes an empty temporary folder, whose path is as stable as Scratch.
func makeTemp(turn hosts.Turn) (string, error) {
	root := tempRoot()
	if err := os.Mkdir(root, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	info, err := os.Lstat(root)
	if err != nil {
		return "", err
	}
	if !info.IsDir() || info.Mode().Perm() != 0o700 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
		return "", &hosts.Failure{Kind: hosts.Unavailable, Message: root + " is not a private folder of the daemon's user", Fix: "Remove " + root + "."}
	}
	temp := filepath.Join(fspath.Real(root), fmt.Sprintf("%.5x", sha256.Sum256([]byte(turn.Scratch))))
	if err := fspath.RemoveAll(temp); err != nil {
		return "", err
	}
	return temp, os.Mkdir(temp, 0o700)
}

// writeShellFile writes the script that shellFileEnv names. It sets PATH too,
// which the user's start-up files may have replaced.
func writeShellFile(path string, turn hosts.Turn, temp string, env clirun.Env) error {
	var script strings.Builder
	for name, value := range append(clirun.Env{"PATH=" + env.Get("PATH")}, turn.Env...).All() {
		fmt.Fprintf(&script, "export %s\n", shell.Quote(name+"="+value))
	}
	if turn.Access != hosts.Full {
		list := shell.Quote(filepath.Join(temp, "git-ignore"))
		fmt.Fprintf(&script, `if /bin/sh -c %s sh %s %s 2>/dev/null; then
export "GIT_CONFIG_KEY_${GIT_CONFIG_COUNT:=0}=core.excludesFile"
export "GIT_CONFIG_VALUE_$GIT_CONFIG_COUNT="%[3]s "GIT_CONFIG_COUNT=$((GIT_CONFIG_COUNT + 1))"
fi
`, shell.Quote(ignoreMounts), shell.Quote(turn.Workspace), list)
	}
	return os.WriteFile(path, []byte(script.String()), 0o600)
}
