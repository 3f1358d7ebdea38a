package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/rig"
)

func TestAVisualReviewerSeesEachPictureAndGivesOnlyItsVerdict(t *testing.T) {
	const verdict = `{"verdict":"pass","summary":"They match.","differences":[]}`
	onEachHost(t, func(t *testing.T, host string) {
		var project string
		r := start(t, rig.Options{Script: func(req model.Request) model.Reply {
			switch path := filepath.Join(project, "third", "home.png"); {
			case !strings.Contains(req.Prompt, "must be JSON"):
				return model.Say("They look alike.")
			case len(req.Results) > 0:
				return model.Say("```json\n" + verdict + "\n```")
			case host == model.Codex:
				return model.Builtin("view_image", map[string]string{"path": path})
			default:
				return model.Builtin("Read", map[string]string{"file_path": path})
			}
		}})
		project = personsProject(t, r)
		for i, folder := range []string{"reference", "new", "third"} {
			var picture bytes.Buffer
			if png.Encode(&picture, image.NewGray(image.Rect(0, 0, 100+i, 50))) != nil || os.Mkdir(filepath.Join(project, folder), 0o700) != nil {
				t.Fatal("cannot make a picture")
			}
			mustWrite(t, filepath.Join(project, folder, "home.png"), picture.String())
		}

		result := r.Exec(askCommand(t, r, host, "--role", "visual-reviewer", "-a", "reference/home.png", "-a", "new/home.png", "Compare these, and third/home.png."))
		wantEqual(t, "the result", result.Stdout, verdict+"\n")
		wantContains(t, "the prompt", awaitPrompt(r, "Compare these").Prompt, `reference-home.png" (picture 1 in`, `new-home.png" (picture 2 in`)
		var widths []int
		requests := r.Model.Requests()
		for _, found := range pictureInRequest.FindAllStringSubmatch(requests[len(requests)-1].Body, -1) {
			config, _, _ := image.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(found[1])))
			widths = append(widths, config.Width)
		}
		// The second try brings the mail again.
		wantEqual(t, "the widths of the pictures that the model got", fmt.Sprint(widths), "[100 101 100 101 102]")
	})
}

func TestSendPutsNoFolderIntoAnAttachmentsName(t *testing.T) {
	r := start(t, rig.Options{StandIn: true})
	old, now := filepath.Join(t.TempDir(), "home.txt"), filepath.Join(t.TempDir(), "home.txt")
	mustWrite(t, old, "old")
	mustWrite(t, now, "new")
	r.Run("send", "operator", "Two files.", "-a", old, "-a", now)
	uid := gjson.Get(r.Run("inbox", "--json"), "0.uid").String()
	wantEqual(t, "the names", gjson.Get(r.Run("read", uid, "--json"), "attachments.#.name").Raw, `["home.txt","home-2.txt"]`)
}
