package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/sys/fspath"
	"agenticmail/internal/text/shell"
	"agenticmail/personas"
)

// toolchain is a way to find out whether a kind of project could be built.
type toolchain struct {
	name      string
	manifests []string
	// script runs in the project's folder, and changes nothing there. It
	// resolves the dependencies, and compiles none.
	script string
	// domain is what --domain takes for its registry, if there is a word for that.
	domain string
}

var toolchains = []toolchain{
	{"go", []string{goManifest}, "go list -deps -test ./... >/dev/null", personas.DomainGo},
	{"npm", []string{npmManifest}, `npm --version >/dev/null || exit
		[ -d node_modules ] || [ -e yarn.lock ] || [ -e pnpm-lock.yaml ] && exit
		# A copy elsewhere would lack the project's own packages.
		grep -Eq '"(workspaces"|file:|link:)' package.json && exit
		for file in package.json package-lock.json .npmrc; do [ ! -e $file ] || cp $file "$TMPDIR"; done
		cd "$TMPDIR" && npm install --ignore-scripts --no-fund`, personas.DomainNpm},
	{"cargo", []string{cargoManifest}, `if [ -e Cargo.lock ]; then cargo tree --locked; else cargo metadata --no-deps --format-version 1; fi >/dev/null`, ""},
	{"python3", []string{"pyproject.toml", "requirements.txt", "setup.py"}, `python3 -I -c 'import tempfile; tempfile.TemporaryFile()'`, ""},
}

const (
	trialTimeout = 2 * time.Minute
	// maxProjects bounds the trials of one toolchain in a folder of many projects.
	maxProjects = 3
)

// Trial is how one toolchain fared in a sandbox.
type Trial struct {
	Toolchain, Folder string
	// Fault is empty if it works. Otherwise Fix says what would help.
	Fault, Fix string
}

// TryToolchains tries, in an account's sandbox, each toolchain that its workspace needs.
func (m Machine) TryToolchains(ctx context.Context, spec Spec) (trials []Trial) {
	for _, tool := range toolchains {
		var dirs []string
		for _, manifest := range tool.manifests {
			dirs = append(dirs, projects(spec.Workspace, manifest)...)
		}
		slices.Sort(dirs)
		dirs = slices.Compact(dirs)
		for _, dir := range dirs[:min(len(dirs), maxProjects)] {
			trials = append(trials, m.try(ctx, spec, tool, dir))
		}
	}
	return trials
}

func (m Machine) try(ctx context.Context, spec Spec, tool toolchain, dir string) Trial {
	trial := Trial{Toolchain: tool.name, Folder: filepath.Join(spec.Workspace, dir)}
	// A turn may be at work there.
	spec.Persona.Access = hosts.ReadOnly
	spec.Persona.Env = append(slices.Clip(spec.Persona.Env), "PROJECT_FOLDER=./"+dir)
	result, err := m.Run(ctx, spec, Command{Script: `cd "$PROJECT_FOLDER" || exit` + "\n" + tool.script, Timeout: trialTimeout})
	switch {
	case err != nil:
		trial.Fault, trial.Fix = "it could not be tried", err.Error()
	case !result.Passed():
		trial.Fault, trial.Fix = cmp.Or(result.Output, "it failed, and printed nothing"), advise(spec, tool, result, m.layout(m.hostSecrets().Paths).credentials)
	}
	return trial
}

var (
	absolutePath = regexp.MustCompile(`(?:^|[\s'"` + "`" + `])(/[^\s'":,` + "`" + `]+)`)
	readOnly     = regexp.MustCompile(`(?i).*(read-only file system|EROFS).*`)
	unreachable  = regexp.MustCompile(`(?i)/cache/download/|ENOTCACHED|offline|\b403\b|forbidden|allow ?list|lookup disabled|ENOTFOUND|EAI_AGAIN|could not resolve|dial tcp`)
)

// advise names the flag that would help a toolchain that failed.
func advise(spec Spec, tool toolchain, result Result, credentials []string) string {
	// A repeatable flag replaces its list, so the command repeats what is there.
	set := func(flag string, present []string, value string) string {
		words := []string{"agenticmail account set", spec.Account}
		for _, value := range append(slices.Clip(present), value) {
			words = append(words, flag, shell.Quote(value))
		}
		return "`" + strings.Join(words, " ") + "`"
	}
	p := spec.Persona
	if result.Code == 127 {
		return fmt.Sprintf("Install %s and start the daemon with it on PATH, or give the agent a PATH with `--env PATH=...`.", tool.name)
	}
	for _, match := range absolutePath.FindAllStringSubmatch(result.Output, -1) {
		if i := slices.IndexFunc(credentials, func(dir string) bool { return fspath.Within(dir, match[1]) }); i >= 0 {
			return "It needs a hidden credential. To open it: " + set("--readable", p.Readable, credentials[i]) + "."
		}
	}
	if match := absolutePath.FindStringSubmatch(readOnly.FindString(result.Output)); match != nil && !fspath.Within(spec.Workspace, match[1]) {
		return "It writes outside the sandbox. To allow that: " + set("--writable", p.Writable, filepath.Dir(match[1])) + "."
	}
	if (result.TimedOut || unreachable.MatchString(result.Output)) && (!p.Network || len(p.Domains) > 0) {
		domain := tool.domain
		if domain == "" || slices.Contains(p.Domains, domain) {
			domain = "HOST"
		}
		return "Download the dependencies yourself, or let the agent: " + set("--domain", p.Domains, domain) + "."
	}
	return "Check that it works in your own shell. If it does, `--env`, `--writable`, `--readable` or `--domain` can give the agent what is missing."
}
