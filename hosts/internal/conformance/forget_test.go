package conformance

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agenticmail/hosts"
	"agenticmail/internal/testkit/model"
)

func TestAForgottenSessionIsInNoFile(t *testing.T) {
	onAll(t, func(r *rig) {
		const secret = "zqxjkvwy"
		filesWith := func(text string) (paths []string) {
			r.must(filepath.WalkDir(r.dir, func(path string, e fs.DirEntry, err error) error {
				// Codex deletes the rows in its databases, and does not overwrite them.
				if err == nil && e.Type().IsRegular() && !strings.Contains(e.Name(), ".sqlite") {
					if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) {
						paths = append(paths, path)
					}
				}
				return err
			}))
			return paths
		}
		r.turn.Prompt = "Another session."
		r.succeed(model.Steps(model.Say("Noted.")))
		r.turn.Prompt = "The word is " + secret
		r.succeed(model.Steps(model.Say("I know " + secret)))
		if len(filesWith(secret)) == 0 {
			r.Fatal("the CLI has kept nothing")
		}
		for range 2 { // the second time it has gone already
			r.must(r.host().(hosts.Forgetter).Forget(r.Context(), r.session()))
		}
		if paths := filesWith(secret); len(paths) > 0 || len(filesWith("Another session.")) == 0 {
			r.Errorf("the word is still in %v, or the other session has gone too", paths)
		}
		r.turn.Session = r.session()
		r.fail(hosts.SessionLost, model.Say("I remember."))
	})
}
