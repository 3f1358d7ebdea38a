package workspace

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"agenticmail/internal/text/shell"
)

// fromCheckout gives the settings that make a command in a worktree use the
// user's own filters and rule files, as found from the user's checkout.
func (r *Repo) fromCheckout(emptyDir string) (settings []string) {
	for _, key := range []string{"core.excludesfile", "core.attributesfile"} {
		if path := r.settings[key]; path != "" && !strings.HasPrefix(path, "~") {
			settings = append(settings, key, absolute(r.Dir, path))
		}
	}
	for _, step := range []string{"clean", "smudge", "process"} {
		for _, name := range r.subsections("filter", step) {
			dir := r.Dir
			if name == "lfs" {
				// Git LFS cuts its input short if it finds a smaller file of the same name.
				dir = emptyDir
			}
			enter := "unset GIT_COMMON_DIR GIT_ALLOW_PROTOCOL; export GIT_DIR=" + shell.Quote(r.ownGitDir) + " GIT_WORK_TREE=" + shell.Quote(r.Dir) + "; cd " + shell.Quote(dir) + " || exit; "
			if step != "process" {
				enter = strings.ReplaceAll(enter, "%", "%%") // git expands %f in these
			}
			key := "filter." + name + "." + step
			settings = append(settings, key, enter+r.settings[key])
		}
	}
	return settings
}

// refreshUnfiltered marks the files that are as they were checked out without
// filters as unchanged. Otherwise git-crypt could encrypt one a second time.
func (s *session) refreshUnfiltered(ctx context.Context) error {
	git := s.git
	for key := range s.repo.settings {
		if strings.HasPrefix(key, "filter.") {
			git = git.set(key, "")
		}
	}
	if _, err := git.ask(ctx, "update-index", "-q", "--ignore-submodules", "--refresh"); err != nil {
		return err
	}
	if err := s.repo.shareKeys(s.gitDir); err != nil {
		return err
	}
	return s.save()
}

// shareKeys lets the agent's own `git status` work under git-crypt, which looks for its keys in each worktree's git directory.
func (r *Repo) shareKeys(gitDir string) error {
	keys, link := filepath.Join(r.ownGitDir, "git-crypt"), filepath.Join(gitDir, "git-crypt")
	if !exists(keys) || exists(link) {
		return nil
	}
	return os.Symlink(keys, link)
}

// checkEncryptable refuses new files that are meant for git-crypt while the
// repository is locked. Git itself would commit them as plain text.
func (s *session) checkEncryptable(ctx context.Context, paths []string) error {
	filters, err := s.git.attribute(ctx, "filter", paths)
	for _, path := range paths {
		if name := filters[path]; strings.HasPrefix(name, "git-crypt") && s.repo.settings["filter."+name+".clean"] == "" {
			return problemf(ErrFilter, "%s must be encrypted, but the repository is locked: run `git-crypt unlock` in %s, then try again", path, s.repo.Dir)
		}
	}
	return err
}
