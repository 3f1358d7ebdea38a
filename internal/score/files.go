package score

import (
	"path"
	"slices"
	"strings"

	"agenticmail/internal/text/lazy"
)

// shellWord matches the words of a command, without its quotes and operators.
var shellWord = lazy.Regexp(`'[^'\n]*'|"[^"\n]*"|[^\s'";&|<>()=` + "`]+")

// testPath matches the usual names of tests, benchmarks and their data.
var testPath = lazy.Regexp(`(?i)(^|[/_.-])(tests?|testdata|conftest|spec|bench(es|marks?)?|evals?|fixtures?)([/_.-]|$)`)

// recipes are the files in which a task runner finds what to run.
var recipes = map[string][]string{
	"make": {"Makefile", "makefile", "GNUmakefile"}, "just": {"justfile", "Justfile"},
	"npm": {"package.json"}, "pnpm": {"package.json"}, "yarn": {"package.json"}, "bun": {"package.json"},
}

// OwnFiles picks the paths that may decide how a command scores, and not only what it scores: those
// that it names, a folder that it runs, its task runner's recipes, and tests and benchmarks.
func OwnFiles(command string, paths []string) []string {
	var files, folders []string
	previous := ""
	for _, word := range words(command) {
		files = append(append(files, word), recipes[path.Base(word)]...)
		if previous == "run" { // as in `go run ./cmd/score`
			folders = append(folders, word+"/")
		}
		previous = word
	}
	return slices.DeleteFunc(slices.Sorted(slices.Values(paths)), func(p string) bool {
		// The command may change its folder first, or begin a path with a variable.
		named := func(file string) bool { return strings.HasSuffix("/"+p, "/"+file) || strings.HasSuffix(file, "/"+p) }
		return !testPath().MatchString(p) && !slices.ContainsFunc(files, named) &&
			!slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(p, folder) })
	})
}

// words gives a command's words as paths. A quoted one may be a command itself, as after `sh -c`.
func words(command string) (all []string) {
	for _, word := range shellWord().FindAllString(command, -1) {
		if word[0] == '\'' || word[0] == '"' {
			word = word[1 : len(word)-1]
			all = append(all, words(word)...)
		}
		all = append(all, path.Clean(word))
	}
	return all
}
