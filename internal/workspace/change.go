package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"agenticmail/internal/text/lazy"
)

const (
	// maxFileDiff is the size past which one file's diff is not shown.
	maxFileDiff = 64 << 10
	// maxDiffRead bounds what is read of a whole diff. The files past it count as huge.
	maxDiffRead = 32 << 20
	// maxStatFiles bounds the lines of Stat.
	maxStatFiles = 100
)

// Change is the difference between a branch and its base.
type Change struct {
	// From is the last commit that the two have in common, and To is the branch's.
	From  string `json:"from"`
	To    string `json:"to"`
	Files []File `json:"files"`
	// patch is git's whole diff, if that holds all that is needed to apply it.
	patch string
}

// Status is what happened to a file.
type Status string

const (
	Added    Status = "added"
	Modified Status = "modified"
	Deleted  Status = "deleted"
	Renamed  Status = "renamed"
)

// Omission is why a file is named but not shown.
type Omission string

const (
	Binary    Omission = "binary"
	Huge      Omission = "huge"
	Generated Omission = "generated"
)

// File is one changed file. Its path and diff are a model's text.
type File struct {
	Path string `json:"path"`
	// OldPath is set for a renamed file.
	OldPath string `json:"old_path,omitempty"`
	Status  Status `json:"status"`
	// Added and Deleted count lines.
	Added   int      `json:"added"`
	Deleted int      `json:"deleted"`
	Omitted Omission `json:"omitted,omitempty"`
	// Diff is empty if the file is omitted.
	Diff string `json:"diff,omitempty"`
}

var (
	generatedName = lazy.Regexp(`^(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum|go\.work\.sum|.*\.lock|.*\.min\.(js|css)|.*\.(js|css)\.map|.*\.pb\.go|.*_pb2\.py)$`)
	// generatedHeader matches a diff that shows a generator's notice in the file's first lines.
	generatedHeader = lazy.Regexp(`(?m)^@@ -\S+ \+1[, ].*\n(.*\n){0,4}[+ ]\W*(Code generated .* DO NOT EDIT|@generated)`)
)

// Change compares tip with the last commit that it shares with base. The
// attributes are those of the user's checkout, so a branch cannot hide its own diff.
func (r *Repo) Change(ctx context.Context, base, tip string) (c Change, err error) {
	if c.From, err = r.git.run(ctx, "merge-base", base, tip); saidNo(err) {
		return c, fmt.Errorf("the branch at %.12s and its base at %.12s share no history", tip, base)
	} else if err != nil {
		return c, err
	}
	c.To = tip
	output, _, err := r.differ(maxDiffRead).capture(ctx, diffArgs(c, "-z", "--raw", "--numstat")...)
	summary, patch, whole := strings.Cut(output, "\x00\x00")
	cut := whole && errors.Is(err, errOutputCut)
	if err != nil && !cut {
		return c, err
	}
	c.Files = parseDiff(summary, patch, cut)
	generated, err := r.differ(maxOutput).attribute(ctx, "linguist-generated", c.Paths())
	for i := range c.Files {
		f := &c.Files[i]
		if f.Omitted = cmp.Or(f.Omitted, omission(*f, generated[f.Path])); f.Omitted != "" {
			f.Diff = ""
		}
	}
	if !cut && !slices.ContainsFunc(c.Files, func(f File) bool { return f.Omitted == Binary }) {
		c.patch = patch
	}
	return c, err
}

// ChangedPaths gives the set of paths in which two commits differ.
func (r *Repo) ChangedPaths(ctx context.Context, from, to string) (map[string]bool, error) {
	paths, err := r.differ(maxOutput).list(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to)
	changed := make(map[string]bool, len(paths))
	for _, path := range paths {
		changed[path] = true
	}
	return changed, err
}

// differ runs the commands that compare commits. They would read the user's whole index for nothing.
func (r *Repo) differ(limit int64) command {
	git := r.git.with("GIT_INDEX_FILE="+r.lockFile("no-index")).set("core.bigFileThreshold", "8m", "diff.suppressBlankEmpty", "false")
	git.limit = limit
	return git
}

func diffArgs(c Change, options ...string) []string {
	return slices.Concat([]string{"diff-tree", "-r", "--patch", "--find-renames", "--no-ext-diff", "--no-textconv"}, options, []string{c.From, c.To})
}

// parseDiff reads git's raw records, line counts and patch, which list the files in the same order.
func parseDiff(summary, patch string, cut bool) (files []File) {
	fields := strings.Split(summary, "\x00")
	sections := strings.SplitAfter(patch, "\ndiff --git ")
	if cut {
		sections = sections[:len(sections)-1]
	}
	for len(fields) > 1 && strings.HasPrefix(fields[0], ":") {
		f, parts := File{Path: fields[1], Status: Modified}, 1
		switch fields[0][strings.LastIndexByte(fields[0], ' ')+1] {
		case 'A':
			f.Status = Added
		case 'D':
			f.Status = Deleted
		case 'R':
			f.Status, f.OldPath, f.Path, fields = Renamed, fields[1], fields[2], fields[1:]
		case 'T':
			parts = 2 // a file that became a link is shown as deleted and added
		}
		if parts = min(parts, len(sections)); parts > 0 {
			body := strings.TrimSuffix(strings.TrimPrefix(strings.Join(sections[:parts], ""), "diff --git "), "diff --git ")
			f.Diff = "diff --git " + strings.ToValidUTF8(body, "\uFFFD")
		}
		files, fields, sections = append(files, f), fields[2:], sections[parts:]
	}
	for i := range files {
		f, counts := &files[i], strings.SplitN(fields[0], "\t", 3)
		if counts[0] == "-" {
			f.Omitted = Binary
		} else {
			f.Added, _ = strconv.Atoi(counts[0])
			f.Deleted, _ = strconv.Atoi(counts[1])
		}
		if fields = fields[1:]; f.Status == Renamed {
			fields = fields[2:]
		}
	}
	return files
}

// omission says why a text file is not shown, given its linguist-generated attribute.
func omission(f File, attribute string) Omission {
	looksGenerated := generatedName().MatchString(path.Base(f.Path)) || generatedHeader().MatchString(f.Diff[:min(len(f.Diff), 2<<10)])
	switch {
	case attribute == "set", attribute == "true", attribute == "unspecified" && looksGenerated:
		return Generated
	case f.Diff == "", len(f.Diff) > maxFileDiff:
		return Huge
	}
	return ""
}

// Paths lists the changed files.
func (c Change) Paths() []string {
	paths := make([]string, len(c.Files))
	for i, f := range c.Files {
		paths[i] = f.Path
	}
	return paths
}

// Diff joins the diffs of as many files as fit in limit bytes.
func (c Change) Diff(limit int) string {
	var b strings.Builder
	for _, f := range c.Files {
		if b.Len()+len(f.Diff) <= limit {
			b.WriteString(f.Diff)
		}
	}
	return b.String()
}

// Stat gives a line for each of the first files, and one with the totals. It is empty if nothing changed.
func (c Change) Stat() string {
	if len(c.Files) == 0 {
		return ""
	}
	var b strings.Builder
	var added, deleted int
	for i, f := range c.Files {
		added, deleted = added+f.Added, deleted+f.Deleted
		if i < maxStatFiles {
			fmt.Fprintln(&b, f)
		}
	}
	if more := len(c.Files) - maxStatFiles; more > 0 {
		fmt.Fprintf(&b, "and %d more\n", more)
	}
	return fmt.Sprintf("%s%d %s changed, +%d -%d", b.String(), len(c.Files), english.PluralWord(len(c.Files), "file", ""), added, deleted)
}

// String is the file's line in Stat.
func (f File) String() string {
	line := printable(f.Path)
	if f.Status == Renamed {
		line = printable(f.OldPath) + " => " + line
	}
	line += " |"
	if f.Omitted != Binary {
		line += fmt.Sprintf(" +%d -%d", f.Added, f.Deleted)
	}
	if f.Omitted != "" {
		line += " " + string(f.Omitted)
	}
	if f.Status == Added || f.Status == Deleted {
		line += " (" + string(f.Status) + ")"
	}
	return line
}

// printable quotes a path that has a line break or another special character in it.
func printable(path string) string {
	if quoted := strconv.Quote(path); quoted[1:len(quoted)-1] != path {
		return quoted
	}
	return path
}
