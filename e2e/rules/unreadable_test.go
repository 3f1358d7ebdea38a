package rules

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"strings"
	"testing"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/approvals"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/testkit/fake"
	"agenticmail/personas"
)

func TestEncryptedMailIsAnsweredWithoutATurn(t *testing.T) {
	const ada, eve, armour = "ada@far.test", "eve@far.test", "-----BEGIN PGP MESSAGE-----\r\n\r\nhQEM\r\n-----END PGP MESSAGE-----"
	d := start(t, fake.Options{Config: closedMailbox(t), Dispatcher: "max_answers_per_hour = 2"})
	d.Agent(personas.Persona{Name: "wren", Allow: []string{ada}})
	answers := func(address string) int { return strings.Count(queuedFor(d, address), "your mail is encrypted") }

	writeFromAfar(d, eve, 1, armour)
	wantEqual(t, "what a stranger is sent", queuedFor(d, eve), "")
	fake.Do(d, approvals.Approve, admin.Ref{ID: fake.Do(d, approvals.List, admin.None{})[0].ID})
	wantEqual(t, "the answers once the operator has let it in", answers(eve), 1)

	for i := range 4 {
		writeFromAfar(d, ada, 2+i, armour)
	}
	wantEqual(t, "the answers to a sender who does not stop", answers(ada), 2)
	d.Idle()
	wantEqual(t, "the turns", states(d, ""), "")
}

func blankPNG(t *testing.T, name string, width, height int) mails.File {
	var data bytes.Buffer
	must(t, png.Encode(&data, image.NewGray(image.Rect(0, 0, width, height))))
	return mails.File{Name: name, Data: data.Bytes()}
}

func TestTheModelIsToldOfEachPictureThatItDoesNotSeeWhole(t *testing.T) {
	d := start(t, fake.Options{})
	files := []mails.File{
		blankPNG(t, "wide.png", 4000, 10), {Name: "photo.HEIC", Data: []byte("\x00\x00\x00\x18ftypheic....")},
		{Name: "cut.png", Data: blankPNG(t, "", 9, 9).Data[:45]}, {Name: "notes.txt", Data: []byte("Notes")},
	}
	for i := range 10 {
		files = append(files, blankPNG(t, fmt.Sprint(i, ".png"), 4, 4))
	}
	check := func(what, text string, images []string) {
		wantContains(t, what, text,
			`wide.png" (shown to you scaled down, from 4000 by 10 pixels to 2000 by 5) (picture 1 in this message)`+"\n",
			`photo.HEIC" (this picture is not shown to you: only PNG`, `cut.png" (this picture is not shown to you: it is damaged`,
			"notes.txt\"\n", "8.png\" (picture 10 in this message)\n", `9.png" (this picture is not shown to you: the limit is 10 at a time)`)
		wantEqual(t, "the pictures of "+what, len(images), 10)
		data, err := os.ReadFile(images[0])
		must(t, err)
		config, err := png.DecodeConfig(bytes.NewReader(data))
		must(t, err)
		wantEqual(t, "the width of the first", config.Width, 2000)
	}
	sent, turn := fake.Do(d, mails.Send, mails.Draft{To: []string{"assistant"}, Text: "Look.", Attachments: files}), d.NextTurn()
	check("the prompt", turn.Prompt, turn.Images)
	addTo(d, sent, "And again.", files...)
	f := nextFollowUp(t, turn)
	check("the reply", f.Text, f.Images)
	turn.Deliver(f)
	turn.Say("Seen.")
	d.Idle()
}
