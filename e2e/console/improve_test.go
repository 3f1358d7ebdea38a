package console

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"agenticmail/hosts"
	"agenticmail/personas"
)

func TestAScoreIsImprovedAndPlottedOnAPhone(t *testing.T) {
	d := open(t)
	d.phone()
	d.daemon.Agent(personas.Persona{Name: "vesper", Repo: d.repository(), Access: hosts.Full})
	d.Go("/changes")
	d.press("Improve a score")
	d.enter("account", "assistant", "better", "l", "score", "cat time || echo 1250ms", "goal", "Make the parser faster")
	d.press("Start the attempts")
	d.Sees("assistant is not an agent with a repository")
	d.look("improve-form")
	d.Fill("account", "vesper")
	d.press("Start the attempts")

	attempt := func(words, time string) {
		turn := d.daemon.NextTurn()
		must(t, os.WriteFile(filepath.Join(turn.Workspace, "time"), []byte(time), 0o600))
		turn.Say(words)
	}
	attempt("Reuse the <b>buffer</b>.", "1.1s")
	d.Go("/changes/1/vesper")
	attempt("Use a regular expression.", "1400ms")
	attempt("Skip the timing.", "fast")
	attempt("Keep a table of tokens.", "640ms")
	d.Sees("from 1250ms to 640ms", "Reuse the <b>buffer</b>", "printed no number", "score's own files")
	d.Until(`(marks => marks.map(m => m.classList[0]).join() == "kept,kept,reset,kept" &&
		marks.map(m => m.cy.baseVal.value).every((y, i, all) => y >= all[2] && y <= all[3]))([...document.querySelectorAll("svg.scores circle")])`)
	d.look("improve-phone")

	d.press("Stop the attempts")
	d.Sees("4 of 10 made", "Merge")
	d.lacks("Stop the attempts")
	d.Do(chromedp.EmulateViewport(1200, 900))
	d.look("improve-desk")
}
