package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/turns"
	"agenticmail/internal/admin/usage"
	"agenticmail/internal/door/api"
	"agenticmail/internal/sys/wait"
	"agenticmail/internal/text/term"
)

// follow shows the work on a request on standard error, and gives the update
// that closed it. It outlasts a restart of the daemon, as the request does.
func (a *app) follow(ctx context.Context, request int64) (last turns.Update, err error) {
	progress := progress{out: os.Stderr, style: term.For(os.Stderr)}
	shown := map[string]bool{}
	return followStream(ctx, a, api.Follow, admin.ByID{ID: request}, func(u turns.Update) {
		if key := fmt.Sprint(u.At.UnixMilli(), u.Account, u.Kind, line(u.Text)); !shown[key] {
			shown[key] = true
			progress.print(u)
		}
	})
}

// followStream reads a stream to its last value, and from its start again whenever the daemon has been away.
func followStream[In, Out any](ctx context.Context, a *app, stream api.Stream[In, Out], in In, each func(Out)) (last Out, err error) {
	for warned := false; ; {
		err := stream.Each(ctx, a.client, in, func(out Out) error {
			last, warned = out, false
			each(out)
			return nil
		})
		if !api.Temporary(err) || ctx.Err() != nil {
			return last, err
		}
		if !warned {
			fmt.Fprintln(os.Stderr, "The daemon is away. The mail is safe, and this waits for its return.")
			warned = true
		}
		if !wait.Sleep(ctx, 250*time.Millisecond) {
			return last, ctx.Err()
		}
	}
}

// progress prints updates, each under its agent's name.
type progress struct {
	out   io.Writer
	style term.Style
	// whole prints messages and output in full. Otherwise each step is one line.
	whole bool
}

func (p progress) print(u turns.Update) {
	text := term.Line(u.Text, 2*cellWidth)
	if p.whole || u.Kind == turns.UpdateNote || u.Kind == turns.UpdateWaiting {
		text = strings.ReplaceAll(strings.TrimSpace(term.Clean(u.Text)), "\n", "\n    ")
	}
	switch u.Kind {
	case turns.UpdateAnswer, turns.UpdateQuestion:
		return
	case turns.UpdateStarted:
		text = p.style.Dim(fmt.Sprintf("turn %d on %s, %s", u.Turn.ID, u.Turn.Host, sessionNote(*u.Turn)))
	case turns.UpdateEnded:
		text = strings.TrimSpace(fmt.Sprintf("%s %s %s", paint(p.style, u.Turn.State), p.style.Dim(spentNote(*u.Turn)), text))
	case turns.UpdateWaiting, string(hosts.Warning):
		text = p.style.Yellow(text)
	case string(hosts.Trouble):
		text = p.style.Red(text)
	case string(hosts.Command):
		text = p.style.Cyan("$ ") + text
	case string(hosts.Tool):
		text = p.style.Cyan("→ ") + text
	case string(hosts.Output), string(hosts.Thinking):
		if !p.whole || text == "" {
			return
		}
		text = p.style.Dim(text)
	}
	fmt.Fprintf(p.out, "%s %s %s\n", p.style.Dim(u.At.Local().Format(time.TimeOnly)), p.style.Bold(u.Account), text)
}

func sessionNote(t turns.Turn) string {
	switch {
	case t.Resumed:
		return "resumed"
	case t.FreshReason != "":
		return "new session: " + line(t.FreshReason)
	default:
		return "new session"
	}
}

func spentNote(t turns.Turn) string {
	note := fmt.Sprintf("in %s, %s tokens in and %s out", took(t), term.Count(t.InputTokens), term.Count(t.OutputTokens))
	if t.CostUSD > 0 {
		note += ", " + dollars(t.CostUSD)
	}
	return note
}

func took(t turns.Turn) string {
	if t.EndedAt.IsZero() {
		return time.Since(t.StartedAt).Round(time.Second).String()
	}
	return t.EndedAt.Sub(t.StartedAt).Round(100 * time.Millisecond).String()
}

func dollars(usd float64) string {
	if usd == 0 {
		return ""
	}
	return usage.FormatDollars(usd)
}
