package dispatcher

import (
	"context"
	"crypto/rand"
	"embed"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/template"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/flow/branch"
	"agenticmail/internal/flow/notebook"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/text/term"
	"agenticmail/internal/work"
)

// What a prompt holds inline. The rest of a mail's text goes into a file.
const (
	maxMailText   = 32 << 10
	maxPromptText = 256 << 10
	// A new session is seeded with more of each earlier mail than a resumed one is reminded of.
	maxEarlier     = 20
	seedLength     = 2000
	reminderLength = 300
)

//go:embed *.tmpl
var templateFiles embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"line": func(s string) string { return term.Line(s, 500) },
		"list": func(s []string) string { return term.Line(strings.Join(s, ", "), 2000) },
	}).ParseFS(templateFiles, "*.tmpl"))
})

// prompt is what prompt.tmpl and instructions.tmpl are filled with.
type prompt struct {
	Account store.Account
	Address string
	// Mark begins each line that frames other people's text. It is new for
	// every turn, so no mail can contain it.
	Mark string

	Request store.Request
	Mail    []promptMail
	Earlier []promptMail
	Memory  string
	// Notebook is what the session has not seen of the notes across threads.
	Notebook      string
	KeepsNotebook bool
	// Before is the turn that did not finish this work, and Sent the mail so far sent for it.
	Before store.Turn
	Sent   []store.Mail
	// Awaited are the agents whose answers are still to come.
	Awaited []string
	Outbox  string
	// Granted is the thread's further access.
	Granted []store.Access
	// ByHand is set while a person has the session open, and AfterHand in the turn after that.
	ByHand, AfterHand bool
	// Branch is zero in an account's own workspace.
	Branch branch.Briefing
}

type promptMail struct {
	store.Mail
	Mark   string
	UID    int64
	Answer bool
	Text   string
	// Whole is the file with all the text, if Text is only its start.
	Whole string
	// Quotes is set if quoted text that the session has seen was left out of Text.
	Quotes bool
	Files  []promptFile
	// Shown is set, and there is no Text, if the session has the mail already.
	Shown bool
}

// writePrompt gives turn its instructions, its prompt and its images.
func (t *turnRun) writePrompt(ctx context.Context, briefing branch.Briefing, turn *hosts.Turn) error {
	t.mark = "[" + rand.Text()[:8] + "]"
	p := prompt{
		Account: t.account, Address: t.opts.Office.Address(t.account.Name), Mark: t.mark,
		Request: t.request, Before: t.before, Branch: briefing, Granted: t.granted, ByHand: t.turn.ByHand,
	}
	if turn.Access != hosts.ReadOnly && t.request.Owed() {
		p.Outbox = t.folder.outbox()
	}
	if err := t.folder.open(p.Outbox != "", time.Duration(t.config.Dispatcher.KeepTranscripts)); err != nil {
		return err
	}
	if t.branch != nil && p.Outbox != "" && t.before.ID != 0 {
		t.folder.adoptOutbox(t.before.ID) // the model's answer may be taken over too
	}
	if err := t.recall(ctx, &p); err != nil {
		return err
	}
	t.findShown(ctx)
	room := maxPromptText
	for _, item := range t.mail {
		m, err := t.unpack(ctx, item, min(room, maxMailText), turn)
		if err != nil {
			return err
		}
		p.Mail, t.given, room = append(p.Mail, m), append(t.given, item.Mail), room-len(m.Text)
	}

	var instructions, text strings.Builder
	if err := templates().ExecuteTemplate(&instructions, "instructions.tmpl", p); err != nil {
		return err
	}
	err := templates().ExecuteTemplate(&text, "prompt.tmpl", p)
	turn.Instructions, turn.Prompt = strings.TrimSpace(instructions.String()), strings.TrimSpace(text.String())
	return err
}

// recall adds what the session may not know. It makes one read, and a write only if the notebook has news.
func (t *turnRun) recall(ctx context.Context, p *prompt) error {
	var notes *notebook.Reader
	var seen, unseen []store.Mail
	err := t.store.View(ctx, func(tx *store.Tx) {
		t.recallWork(tx, p)
		if notes, _ = notebook.Open(tx, t.turn, t.request); notes != nil { // not every turn has one
			p.KeepsNotebook, p.Notebook = true, notes.News(tx)
		}
		seen, unseen = tx.SessionMails(t.turn, post.MaxRecalled), tx.UnseenMails(t.turn, maxEarlier)
	})
	if err == nil && p.Notebook != "" {
		err = t.store.Apply(ctx, notes.Record)
	}
	if err != nil {
		return err
	}
	return t.recallThread(ctx, p, seen, unseen)
}

// recallThread starts the turn's reader with what the session has seen of the thread, and adds what it has not.
func (t *turnRun) recallThread(ctx context.Context, p *prompt, seen, unseen []store.Mail) error {
	t.reader, t.given = t.opts.Office.NewReader(t.store), nil
	if err := t.reader.Recall(ctx, seen...); err != nil {
		return err
	}
	length := seedLength
	if t.turn.Resumed {
		length = reminderLength
	}
	for _, m := range slices.Backward(unseen) {
		text, err := t.reader.Excerpt(ctx, m, length)
		if err != nil {
			return err
		}
		p.Earlier = append(p.Earlier, promptMail{Mail: m, Text: text})
	}
	return nil
}

// recallWork adds what the session may not know of the work so far.
func (t *turnRun) recallWork(tx *store.Tx, p *prompt) {
	p.AfterHand = t.turn.Resumed && tx.FollowsByHand(t.turn)
	p.Memory = tx.Memory(t.account.Name, t.turn.Thread)
	if t.before.ID != 0 {
		p.Sent = tx.SentFor(t.request.ID)
	}
	for _, sub := range work.Outstanding(tx, t.request.ID) {
		p.Awaited = append(p.Awaited, sub.Account)
	}
}

// unpack saves a mail's attachments, and any text past room, in the turn's folder.
func (t *turnRun) unpack(ctx context.Context, item store.Item, room int, turn *hosts.Turn) (promptMail, error) {
	m := promptMail{Mail: item.Mail, Mark: t.mark, UID: item.UID, Answer: item.Answer}
	if m.Shown = t.turn.Resumed && item.ShownIn == t.turn.SessionID; m.Shown {
		return m, nil
	}
	if err := t.reader.Recall(ctx, t.given...); err != nil {
		return m, err
	}
	parsed, done, err := t.reader.Load(ctx, item.Mail)
	defer done()
	if err != nil {
		return m, err
	}
	m.Text = t.reader.Unseen(parsed)
	m.Quotes = m.Text != parsed.FullText
	uid := strconv.FormatInt(item.UID, 10)
	if len(m.Text) > room {
		if m.Whole, err = t.folder.save("text", uid+".txt", []byte(m.Text)); err != nil {
			return m, err
		}
		m.Text = strings.Clone(strings.ToValidUTF8(m.Text[:room], "")) // or the whole would stay in memory
	}
	m.Files, err = t.saveFiles(ctx, uid, parsed.Attachments, turn)
	return m, err
}
