package codex

import (
	"context"
	"slices"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/clirun"
	"agenticmail/internal/sys/fspath"
)

// A cover is the start of a command line that runs Codex in a mount namespace
// of its own. There, a hidden folder that Codex can only hide entry by entry is
// replaced with one that holds nothing but the turn's paths. Without it, an
// entry that is added or replaced by a rename during a command could be read.
type cover []string

// sameFiles starts a namespace that has all of the machine's files.
var sameFiles = cover{"bwrap", "--die-with-parent", "--dev-bind", "/", "/"}

// coverFor gives a turn's cover, or nil if it needs none or cannot have one.
// A folder that holds Codex or its settings is left as it is.
func (h *Host) coverFor(ctx context.Context, turn hosts.Turn, rules clirun.Rules, userDir string) cover {
	program, err := h.opts.LookPath(h.opts.Command)
	if err != nil {
		return nil
	}
	own := []string{userDir, program, fspath.Real(program)}
	folders := slices.DeleteFunc(rules.PartlyReadable(), func(dir string) bool { return fspath.HoldsAny(dir, own) })
	if len(folders) == 0 || !h.canCover(ctx) {
		return nil
	}
	c := slices.Clone(sameFiles)
	for _, rule := range rules {
		switch {
		case slices.Contains(folders, rule.Path):
			c = append(c, "--tmpfs", rule.Path)
		case rule.Around == clirun.Hide && fspath.WithinAny(folders, rule.Path):
			c = append(c, "--bind-try", rule.Path, rule.Path)
		}
	}
	// Codex itself reads the turn's pictures there.
	return append(c, "--bind", turn.Scratch, turn.Scratch, "--")
}

// canCover reports whether bubblewrap is here, and Codex's own sandbox starts
// inside it, which AppArmor may forbid.
func (h *Host) canCover(ctx context.Context) bool {
	if !h.nests.Load() {
		_, err := clirun.Ask(ctx, h.opts, sameFiles[0], slices.Concat(sameFiles[1:], []string{"--", h.opts.Command}, trySandbox)...)
		h.nests.Store(err == nil)
	}
	return h.nests.Load()
}

func (c cover) around(program hosts.Program) hosts.Program {
	if c != nil {
		program.Path, program.Args = c[0], slices.Concat(c[1:], []string{program.Path}, program.Args)
		program.Wrapper = true
	}
	return program
}
