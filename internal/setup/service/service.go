// Package service puts the daemon under the user's own service manager:
// systemd, or launchd on macOS.
package service

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/template"
	"time"

	"agenticmail/deploy"
	"agenticmail/internal/home"
	"agenticmail/internal/sys/atomicfile"
	"agenticmail/internal/sys/environ"
)

// name is the unit's, and launchd's label. A user has one service.
const name = "agenticmail"

// Manager is a service manager.
type Manager struct {
	// File is where the unit goes.
	File string
	// Advice says where the log is, and what else the user may want.
	Advice string

	template       string
	start, stop    [][]string
	afterUninstall [][]string
}

// For gives the manager of an operating system, named as in GOOS.
func For(system string, dir home.Dir) (Manager, error) {
	if system == "darwin" {
		user, err := os.UserHomeDir()
		file, domain := filepath.Join(user, "Library", "LaunchAgents", name+".plist"), fmt.Sprint("gui/", os.Getuid())
		return Manager{
			File: file, template: "launchd/agent.plist.tmpl", Advice: "Its log is " + dir.LogFile() + ".",
			start: [][]string{{"launchctl", "bootstrap", domain, file}},
			stop:  [][]string{{"launchctl", "bootout", domain + "/" + name}},
		}, err
	}
	config, err := os.UserConfigDir()
	reload := []string{"systemctl", "--user", "daemon-reload"}
	return Manager{
		File: filepath.Join(config, "systemd", "user", name+".service"), template: "systemd/user.service.tmpl",
		Advice:         "`journalctl --user -u " + name + "` shows its log, and `loginctl enable-linger` keeps it running while you are logged out.",
		start:          [][]string{reload, {"systemctl", "--user", "enable", "--now", name}},
		stop:           [][]string{{"systemctl", "--user", "disable", "--now", name}},
		afterUninstall: [][]string{reload},
	}, err
}

// Daemon is what the manager is to run.
type Daemon struct {
	Program string
	Home    home.Dir
	Env     environ.List
	// Drain is how long the daemon may take over its running turns when it is stopped.
	Drain time.Duration
}

// Unit gives the content of the manager's file.
func (m Manager) Unit(d Daemon) ([]byte, error) {
	if strings.ContainsAny(d.Program+string(d.Home), "\r\n") {
		return nil, errors.New("a service cannot have a line break in its paths: move the program or the home")
	}
	t, err := template.New(filepath.Base(m.template)).Funcs(template.FuncMap{
		// systemd.service(5) and systemd.exec(5): a quoted word, and a pattern.
		"unitWord": func(s string) string {
			return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, `%`, `%%`).Replace(s) + `"`
		},
		"unitPath": strings.NewReplacer(`%`, `%%`, `\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace,
	}).ParseFS(deploy.Templates, m.template)
	if err != nil {
		return nil, err
	}
	var unit bytes.Buffer
	err = t.Execute(&unit, struct {
		Name, Program, EnvFile, LogFile string
		StopSeconds                     int
	}{name, d.Program, d.Home.ServiceEnv(), d.Home.LogFile(), int((d.Drain + 30*time.Second).Seconds())})
	return unit.Bytes(), err
}

// envFile quotes values in the one way that systemd and sh read alike.
func envFile(env environ.List) []byte {
	var file []byte
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")
	for key, value := range env.All() {
		file = fmt.Appendf(file, "%s=\"%s\"\n", key, quote.Replace(value))
	}
	return file
}

// Installed reports whether the unit is there.
func (m Manager) Installed() bool {
	_, err := os.Stat(m.File)
	return err == nil
}

// Install writes the unit and its environment, and starts the service. If that
// fails, it leaves neither behind.
func (m Manager) Install(ctx context.Context, d Daemon) error {
	unit, err := m.Unit(d)
	if err != nil {
		return err
	}
	if m.Installed() {
		_ = run(ctx, m.stop) // it may not be loaded
	}
	err = errors.Join(
		d.Home.Make(), atomicfile.Write(d.Home.ServiceEnv(), envFile(d.Env), 0o600),
		os.MkdirAll(filepath.Dir(m.File), 0o755), atomicfile.Write(m.File, unit, 0o644))
	if err == nil {
		err = run(ctx, m.start)
	}
	if err != nil {
		return errors.Join(err, m.remove(d.Home))
	}
	return nil
}

// Uninstall stops the service and removes what Install wrote.
func (m Manager) Uninstall(ctx context.Context, dir home.Dir) error {
	_ = run(ctx, m.stop) // it may not be loaded
	return errors.Join(m.remove(dir), run(ctx, m.afterUninstall))
}

func (m Manager) remove(dir home.Dir) error {
	for _, file := range []string{m.File, dir.ServiceEnv()} {
		if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func run(ctx context.Context, commands [][]string) error {
	for _, argv := range commands {
		if out, err := exec.CommandContext(ctx, argv[0], argv[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", strings.Join(argv, " "), err, bytes.TrimSpace(out))
		}
	}
	return nil
}
