package rules

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/config"
	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/fake"
	"agenticmail/internal/work"
	"agenticmail/personas"
)

func TestATranscriptEndsAtItsLimitAndTheTurnGoesOn(t *testing.T) {
	t.Parallel()
	d := fake.Start(t, fake.Options{})
	sent := d.Send("assistant", "Talk")
	turn := d.NextTurn()
	for i := range 600 {
		turn.Emit(hosts.Event{Kind: hosts.Message, Text: fmt.Sprint(i, strings.Repeat("x", 16<<10))})
	}
	turn.Say("Done")
	answer := d.Answer(sent)
	events := fake.Look(d, func(tx *store.Tx) []store.Event { return tx.Events(1, 0) })
	if last := events[len(events)-1].Text; answer.Text != "Done" || len(events) != 513 || !strings.Contains(last, "limit of 10000 events or 8 MiB") {
		t.Errorf("the answer is %q, and the last of %d events %.100q", answer.Text, len(events), last)
	}
}

func TestALargeTextReachesItsTurnWholeEvenWhileItsSenderWaits(t *testing.T) {
	t.Parallel()
	d := fake.Start(t, fake.Options{})
	d.Agent(personas.Persona{Name: "reader"})
	d.Send("assistant", "Pass it on")
	caller, called := d.NextTurn(), make(chan string)
	go func() {
		result, err := caller.Tool("call_agent", fake.Args{"target": "reader", "task": strings.Repeat("A line of the task.\n", 110_000) + "The end."})
		called <- fmt.Sprint(result, err)
	}()
	reader := d.NextTurn()
	files, _ := filepath.Glob(filepath.Join(reader.Workspace, ".agenticmail/*/text/*.txt"))
	if len(files) != 1 {
		t.Fatalf("the text's files are %q", files)
	}
	if text, _ := os.ReadFile(files[0]); !strings.Contains(string(text), "task.\nThe end.") {
		t.Errorf("the file has only %d bytes", len(text))
	}
	reader.Say("I read it")
	if result := <-called; !strings.Contains(result, "I read it") {
		t.Errorf("the call gives %q", result)
	}
}

func TestAnAnswerByToolMustFitItsSchema(t *testing.T) {
	t.Parallel()
	d := fake.Start(t, fake.Options{})
	d.Agent(personas.Persona{Name: "counter"})
	d.Send("assistant", "Have it counted")
	caller, called := d.NextTurn(), make(chan string)
	go func() {
		result, err := caller.Tool("call_agent", fake.Args{"target": "counter", "task": "Count", "outputSchema": fake.Args{"type": "integer"}})
		called <- fmt.Sprint(result, err)
	}()
	counter := d.NextTurn()
	if _, err := counter.Tool("reply_email", fake.Args{"uid": 1, "text": "true"}); err == nil || !strings.Contains(err.Error(), `want "integer"`) {
		t.Errorf("a misfit: %v", err)
	}
	if _, err := counter.Tool("reply_email", fake.Args{"uid": 1, "text": "4711"}); err != nil {
		t.Fatal(err)
	}
	if result := <-called; !strings.Contains(result, "4711") {
		t.Errorf("the call gives %q", result)
	}
}

func TestStrangersHeldMailHasAQuotaThatDropFrees(t *testing.T) {
	t.Parallel()
	d := fake.Start(t, fake.Options{})
	d.Agent(personas.Persona{Name: "desk", Allow: []string{"ada@example.com"}})
	count := 0
	receive := func(from string) (id int64, err error) {
		count++
		raw := fmt.Appendf(nil, "From: %s\r\nMessage-ID: <%d@example.net>\r\n\r\n%s\r\n", from, count, strings.Repeat("spam ", 2000))
		m, _ := email.Parse(raw)
		return admin.Write(t.Context(), d.Admin, func(tx *store.Tx) (int64, error) {
			err := d.Office.Receive(tx, config.Mailbox{Address: "me@example.com"}, post.Letter{Outside: &post.Proof{}, Recipients: []string{"desk"}, Raw: raw, Mail: m})
			held := tx.OpenDecisions(store.Window{})
			return held[len(held)-1].Mail, err
		})
	}
	first, _ := receive("eve@example.net")
	if text := fake.Look(d, func(tx *store.Tx) string { return tx.Text(first) }); len(text) > 5000 {
		t.Errorf("%d bytes of a stranger's text are stored a second time", len(text))
	}

	second, _ := receive("eve@example.net")
	// A third is counted as if it were very large.
	big := fake.Do(d, mails.ListHeld, admin.None{})
	d.Write(func(tx *store.Tx) error {
		m := store.Mail{Thread: big[0].Thread}
		tx.AddMail(&m, []byte("x"), "")
		held := store.Delivery{Account: "desk", Mail: m.ID, Wake: store.Held, Reason: "a stranger's", Hidden: true}
		work.Deliver(tx, &held)
		work.Ask(tx, &store.Decision{Kind: store.MailDecision, Account: "desk", Mail: m.ID, Delivery: held.ID})
		m.Size = 100 << 20
		tx.CountInQuota(m, "")
		return nil
	})
	if _, err := receive("mallory@example.net"); !errors.Is(err, post.ErrQuota) {
		t.Errorf("past the quota: %v", err)
	}
	ids := admin.Each(fake.Do(d, mails.ListHeld, admin.None{}), func(h mails.Held) string { return h.ID })
	if _, err := receive("ada@example.com"); err != nil || len(ids) != 3 {
		t.Errorf("an allowed sender without proof, after %d held mails: %v", len(ids), err)
	}

	if _, err := mails.DropMany(t.Context(), d.Admin, mails.HeldRefs{IDs: append([]string{"999"}, ids...)}); !errors.Is(err, post.ErrNoDecision) {
		t.Errorf("an unknown id among others: %v", err)
	}
	if raw := fake.Look(d, func(tx *store.Tx) []byte { return tx.Raw(second) }); strings.Contains(string(raw), "spam") {
		t.Error("dropped mail keeps its content")
	}
	if _, err := receive("mallory@example.net"); err != nil {
		t.Errorf("after the drop: %v", err)
	}
}
