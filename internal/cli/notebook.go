package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin/notebooks"
	"agenticmail/internal/door/api"
	"agenticmail/internal/text/term"
)

func (a *app) notebook() *cobra.Command {
	list := call(a, "list", "List the notebooks that have entries", api.Notebooks, func(all []notebooks.Summary) {
		table(a, all, "No agent has kept a note yet.", []string{"AGENT", "FOR", "ENTRIES", "SAVED"}, func(n notebooks.Summary) []string {
			return []string{n.Name, line(n.For), itoa(n.Entries), term.Ago(n.SavedAt)}
		})
	})
	cmd := group("notebook", "Show and edit the notes that agents keep across threads", a.withJSON(list), a.showNotebook(), a.saveEntry(), a.removeEntry())
	cmd.Aliases = []string{"notes"}
	return cmd
}

func (a *app) withOwner(cmd *cobra.Command, ref *notebooks.Ref) *cobra.Command {
	cmd.Flags().StringVar(&ref.For, "for", "", "the notebook's `owner`, if not you: a person, an outside address, token:NAME or trigger:NAME")
	return a.withJSON(cmd)
}

func (a *app) showNotebook() *cobra.Command {
	var in notebooks.Ref
	return a.withOwner(a.command("show AGENT", "Show an agent's notebook", 1, 1, func(ctx context.Context, args []string) error {
		in.Name = args[0]
		return show(ctx, a, api.Notebook, in, func(n notebooks.Notebook) {
			a.say("%s", notebookSize(n))
			for _, e := range n.Entries {
				about := fmt.Sprintf("version %d, by %s, %s", e.Version, e.Author, term.Ago(e.SavedAt))
				a.say("\n%s  %s\n%s", a.style.Bold(line(e.Title)), a.style.Dim(about), term.Clean(e.Text))
			}
		})
	}), &in)
}

func notebookSize(n notebooks.Notebook) string {
	return fmt.Sprintf("%s's notebook for %s holds %d of %d bytes.", n.Name, line(n.For), n.Bytes, n.Limit)
}

func (a *app) saveEntry() *cobra.Command {
	var in notebooks.Change
	cmd := a.command("set AGENT TITLE [TEXT|-]", "Add an entry or, with --version, replace one", 2, 3, func(ctx context.Context, args []string) (err error) {
		in.Name, in.Title = args[0], args[1]
		if in.Text, err = textOrStdin(optional(args, 2)); err != nil {
			return err
		}
		return show(ctx, a, api.SaveEntry, in, func(n notebooks.Notebook) { a.say("Saved. %s", notebookSize(n)) })
	})
	cmd.Example = `  agenticmail notebook set assistant spelling "British, with -ise."`
	cmd.Flags().Int64Var(&in.Version, "version", 0, "replace the entry, if it is still at the version `N` that show printed")
	return a.withOwner(cmd, &in.Ref)
}

func (a *app) removeEntry() *cobra.Command {
	var in notebooks.Removal
	cmd := a.command("remove AGENT TITLE", "Remove an entry", 2, 2, func(ctx context.Context, args []string) error {
		in.Name, in.Title = args[0], args[1]
		return show(ctx, a, api.RemoveEntry, in, func(n notebooks.Notebook) { a.say("Removed. %s", notebookSize(n)) })
	})
	cmd.Flags().Int64Var(&in.Version, "version", 0, "only if it is still at version `N`")
	return a.withOwner(cmd, &in.Ref)
}
