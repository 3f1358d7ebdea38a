package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin/changes"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/door/api"
)

func (a *app) improve() *cobra.Command {
	var in changes.NewImprovement
	var wait bool
	const short = "Have an agent attempt a goal again and again, and keep what scores better"
	cmd := a.withJSON(a.command("improve AGENT --score CMD GOAL|-", short, 2, 2, func(ctx context.Context, args []string) (err error) {
		if strings.TrimSpace(in.Score) == "" {
			return usageError("--score is missing: give a shell command whose output ends in a number")
		}
		if in.Rounds < 1 || in.Rounds > changes.MaxRounds {
			return usageError("--rounds must be from 1 to %d, not %d", changes.MaxRounds, in.Rounds)
		}
		in.Account = args[0]
		if in.Goal, err = textOrStdin(args[1]); err != nil {
			return err
		}
		if !wait {
			return show(ctx, a, api.Improve, in, func(sent mails.Sent) {
				a.printSent(sent)
				a.say("The ledger comes by mail. Until then, `agenticmail changes` shows the best score, and `agenticmail thread stop %d` ends the attempts.", sent.Thread)
			})
		}
		sent, err := api.Improve.Call(ctx, a.client, in)
		if err != nil {
			return err
		}
		return a.awaitAnswers(ctx, sent)
	}))
	cmd.Example = `  agenticmail improve vesper --score "npm run -s build && wc -c <dist/app.js" --lower "Make the bundle smaller"`
	flags := cmd.Flags()
	flags.StringVar(&in.Score, "score", "", "the shell `command` whose last printed number is the score; it runs in the agent's sandbox")
	flags.BoolVar(&in.Lower, "lower", false, "a lower score is better")
	flags.IntVar(&in.Rounds, "rounds", changes.DefaultRounds, "the `number` of attempts")
	flags.BoolVarP(&wait, "wait", "w", false, "show progress on standard error, and print the ledger")
	return cmd
}
