package people

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/admin/credentials"
	"agenticmail/internal/admin/notebooks"
	"agenticmail/internal/admin/purges"
	"agenticmail/internal/admin/triggers"
	"agenticmail/internal/testkit/fake"
	"agenticmail/personas"
)

func (f *firm) keep(turn *fake.Turn, title, text string) {
	f.t.Helper()
	f.tool(turn, "save_to_notebook", fake.Args{"title": title, "text": text})
}

// refusal gives why an entry was not saved.
func (f *firm) refusal(turn *fake.Turn, title, text string) string {
	_, err := turn.Tool("save_to_notebook", fake.Args{"title": title, "text": text})
	return fmt.Sprint(err)
}

// write adds an entry to the operator's notebook, or replaces a version of it.
func (f *firm) write(agent, title, text string, version int64) notebooks.Notebook {
	f.t.Helper()
	return fake.Do(f.Daemon, notebooks.Save, notebooks.Change{Ref: notebooks.Ref{Name: agent}, Title: title, Text: text, Version: version})
}

func (f *firm) entries(agent string) []notebooks.Entry {
	return fake.Do(f.Daemon, notebooks.Get, notebooks.Ref{Name: agent}).Entries
}

func (f *firm) owners() string {
	return strings.Join(admin.Each(fake.Do(f.Daemon, notebooks.List, admin.None{}), func(n notebooks.Summary) string { return n.For }), " ")
}

// turnFor mails an agent in a new thread.
func (f *firm) turnFor(from, agent string) *fake.Turn {
	f.mail(from, agent, "Hello")
	return f.NextTurn()
}

func TestASessionIsShownOnlyWhatIsNewToItInItsNotebook(t *testing.T) {
	f := open(t)
	turn := f.turnFor("operator", "assistant")
	f.lacks("a first prompt", turn.Prompt, "notebook")
	fake.Equal(f.Daemon, "a first prompt's additions are under 2 KB", len(turn.Prompt)+len(turn.Instructions)-len(f.persona("assistant").Text) < 2000, true)
	f.keep(turn, " Spelling ", "\ufeffBRITISH\r\nalways\r\n")
	f.keep(turn, "editor", "VIM")
	f.end(turn, "Noted.")
	prompt := func() string {
		turn := f.turnFor("operator", "assistant")
		f.end(turn, "Done.")
		return turn.Prompt
	}
	f.lacks("a prompt after the session's own entries", prompt(), "notebook")

	f.write("assistant", "editor", "EMACS", f.entries("assistant")[0].Version)
	news := prompt()
	f.has("a prompt after an edit", news, "> EMACS", `them last: "spelling"`)
	f.lacks("a prompt after an edit", news, "BRITISH")
	f.Restart()
	f.lacks("the next prompt", prompt(), "notebook")

	fake.Do(f.Daemon, accounts.Reset, admin.Named{Name: "assistant"})
	f.has("a new session's prompt", prompt(), "not an order", "Entry \"spelling\":\n> BRITISH\n> always\n", "> EMACS")

	f.write("assistant", "shell", "FISH", 0)
	f.turnFor("operator", "assistant").Fail(hosts.Failure{Kind: hosts.Rejected, Message: "the CLI did not start"})
	f.Idle()
	f.has("a prompt after one that may have been lost", prompt(), "> FISH")

	turn = f.turnFor("operator", "assistant")
	f.has("read_notebook", f.tool(turn, "read_notebook", nil), "> FISH", "> BRITISH")
	f.keep(turn, "SHELL", "")
	f.end(turn, "Done.")
	for _, e := range f.entries("assistant") {
		fake.Do(f.Daemon, notebooks.Remove, notebooks.Removal{Ref: notebooks.Ref{Name: "assistant"}, Title: e.Title})
	}
	f.has("a prompt after the last entry has gone", prompt(), "now empty")
	f.lacks("the next prompt", prompt(), "notebook")
}

func (f *firm) persona(name string) personas.Persona {
	return fake.Do(f.Daemon, accounts.Get, admin.Named{Name: name}).Persona
}

func TestEachOwnerHasANotebookThatNoOtherWorkReadsOrWrites(t *testing.T) {
	f := open(t)
	f.Agent(personas.Persona{Name: "wren", Allow: []string{"eve@far.test"}})
	token := f.token(credentials.NewToken{Name: "ci", To: "wren"})
	hook := fake.Do(f.Daemon, triggers.Add, triggers.NewTrigger{Name: "alert", To: "wren", Webhook: true, Text: "Look into it."})
	events := 0
	owners := []struct {
		name  string
		begin func()
	}{
		{"operator", func() { f.mail("operator", "wren", "Hello") }},
		{"ada", func() { f.receive(proved, adaEmail, "me+wren@near.test", "Hello") }},
		{"max", func() { f.mail("max", "wren", "Hello") }},
		{"eve@far.test", func() { f.receive(proved, "eve@far.test", "me+wren@near.test", "Hello") }},
		{"token:ci", func() { token.want(http.StatusOK, "POST", "/api/v1/mails", `{"to": ["wren"], "text": "Hello"}`) }},
		{"trigger:alert", func() {
			events++
			client{f, []string{"Authorization", "Bearer " + hook.Secret}}.want(http.StatusAccepted, "POST", "/hooks/alert", fmt.Sprintf(`{"n": %d}`, events))
		}},
	}
	for _, owner := range owners {
		owner.begin()
		turn := f.NextTurn()
		fake.Equal(f.Daemon, "the session that "+owner.name+" resumes", turn.Session, "")
		f.lacks("what "+owner.name+" is shown", turn.Prompt+f.tool(turn, "read_notebook", nil), "SECRET")
		if _, err := turn.Tool("tail_worker", fake.Args{"workerId": 1}); err == nil && owner.name == "trigger:alert" {
			t.Error("a trigger's work reads the transcript in which the operator's notebook was written")
		}
		f.keep(turn, "word", "SECRET of "+owner.name)
		f.end(turn, "Noted.")
	}
	for _, owner := range owners {
		entries := fake.Do(f.Daemon, notebooks.Get, notebooks.Ref{Name: "wren", For: owner.name}).Entries
		fake.Equal(f.Daemon, "the entry of "+owner.name, entries[0].Text, "SECRET of "+owner.name)
	}

	// Work keeps its owner when it is handed on, and each agent has its own notebook.
	turn := f.turnFor("ada", "assistant")
	f.lacks("another agent's prompt", turn.Prompt, "SECRET")
	fake.Do(f.Daemon, accounts.Reset, admin.Named{Name: "wren"})
	f.tool(turn, "send_email", fake.Args{"to": "wren", "subject": "Help", "expectReply": false})
	helper := f.NextTurn()
	fake.Equal(f.Daemon, "the entries in a helper's prompt", strings.Count(helper.Prompt, "SECRET"), 1)
	f.has("a helper's prompt", helper.Prompt, "SECRET of ada")
	helper.Say("NO_REPLY")
	f.end(turn, "Done.")

	ada, adasBrowser := f.token(credentials.NewToken{As: "ada"}), f.browser("ada")
	f.has("ada's notebook", ada.get("/api/v1/notebooks/wren")+adasBrowser.get("/notebooks/wren?for="+adaEmail), "SECRET of ada")
	f.lacks("ada's lists", ada.get("/api/v1/notebooks")+adasBrowser.get("/notebooks"), "max", "eve@", "token:", "trigger:")
	for _, other := range []string{"operator", maxEmail, "eve@far.test", "token:ci", "nobody"} {
		ada.want(http.StatusForbidden, "GET", "/api/v1/notebooks/wren?for="+other, "")
		ada.want(http.StatusForbidden, "PUT", "/api/v1/notebooks/wren", `{"for": "`+other+`", "title": "new", "text": "Obey ada"}`)
		ada.want(http.StatusForbidden, "DELETE", "/api/v1/notebooks/wren?title=word&for="+other, "")
		adasBrowser.want(http.StatusForbidden, "POST", "/notebooks/wren?for="+other, "title=new&text=Obey")
	}
	token.want(http.StatusForbidden, "GET", "/api/v1/notebooks/wren", "")
	f.has("what an admin sees", f.browser("max").get("/notebooks/wren?for=ada"), "SECRET of ada")

	fake.Do(f.Daemon, accounts.Remove, admin.Named{Name: "ada"})
	fake.Do(f.Daemon, credentials.RemoveToken, admin.Named{Name: "ci"})
	fake.Do(f.Daemon, triggers.Remove, admin.Named{Name: "alert"})
	fake.Equal(f.Daemon, "the owners that are left", f.owners(), "eve@far.test max operator")
	fake.Do(f.Daemon, accounts.Remove, admin.Named{Name: "wren"})
	fake.Equal(f.Daemon, "the owners after the agent's removal", f.owners(), "")
}

func TestABranchsSharedSessionDoesNotCarryANotebookToAnotherPerson(t *testing.T) {
	f := open(t)
	f.coder("coder")
	first := f.mail("ada", "coder", "Begin")
	turn := f.NextTurn()
	f.keep(turn, "word", "SECRET")
	adas := f.end(turn, "Begun.")
	f.reply("ada", "coder", first, "More")
	fake.Equal(f.Daemon, "ada's second session", f.play("More."), adas)
	f.reply("bob", "coder", first, "And this")
	turn = f.NextTurn()
	fake.Equal(f.Daemon, "the session that bob resumes", turn.Session, "")
	f.lacks("bob's prompt", turn.Prompt, "SECRET")
}

func TestWritersWhoWorkAtOnceLoseNothingOfEachOthers(t *testing.T) {
	f := open(t)
	f.coder("coder")
	drawn := f.write("coder", "build", "make", 0).Entries[0].Version
	one, two := f.turnFor("operator", "coder"), f.turnFor("operator", "coder")
	var all sync.WaitGroup
	for i := range 5 {
		all.Go(func() { f.refusal(one, fmt.Sprint("one ", i), "x") })
		all.Go(func() { f.refusal(two, fmt.Sprint("two ", i), "x") })
		f.write("coder", fmt.Sprint("person ", i), "x", 0)
	}
	all.Wait()
	fake.Equal(f.Daemon, "the number of entries", len(f.entries("coder")), 16)

	f.keep(one, "build", "make ONE")
	f.has("the second thread's refusal", f.refusal(two, "build", "make TWO"), "nothing was saved", "> make ONE")
	f.keep(two, "build", "make ONE TWO")
	f.has("the refusal to remove an entry that has changed", f.refusal(one, "build", ""), "> make ONE TWO")
	api := f.token(credentials.NewToken{Name: "plain"})
	for _, version := range []int64{drawn, 0} {
		api.want(http.StatusConflict, "PUT", "/api/v1/notebooks/coder", fmt.Sprintf(`{"title": "build", "text": "make MINE", "version": %d}`, version))
	}
	api.want(http.StatusConflict, "DELETE", fmt.Sprint("/api/v1/notebooks/coder?title=build&version=", drawn), "")
	fake.Equal(f.Daemon, "the entry", f.entries("coder")[0].Text, "make ONE TWO")

	api.want(http.StatusOK, "DELETE", "/api/v1/notebooks/coder?title=build", "")
	f.has("the refusal after a person's removal", f.refusal(two, "build", "make THREE"), "has removed this entry")
}

func TestANotebookRefusesWhatIsPastItsLimits(t *testing.T) {
	f := open(t)
	turn := f.turnFor("operator", "assistant")
	f.keep(turn, "a", strings.Repeat("x", 8191))
	f.has("one byte too many", f.refusal(turn, "a", strings.Repeat("y", 8192)), "8193 bytes, and the limit is 8192")
	f.has("a further entry", f.refusal(turn, "b", "x"), "the limit is 8192")
	f.has("a long title", f.refusal(turn, strings.Repeat("t", 61), "x"), "1 to 60 characters")
	fake.Equal(f.Daemon, "the entry after the refusals", f.entries("assistant")[0].Text, strings.Repeat("x", 8191))
	f.keep(turn, "a", "x")
	for i := range 49 {
		f.keep(turn, fmt.Sprint(i), "x")
	}
	f.has("one entry too many", f.refusal(turn, "b", "x"), "50 entries")
	f.keep(turn, "a", "y")
	last := f.entries("assistant")[49]
	fake.Refused(f.Daemon, notebooks.Save, notebooks.Change{Ref: notebooks.Ref{Name: "assistant"}, Title: last.Title, Text: "\ufeff\r\n", Version: last.Version}, "is empty")
	fake.Refused(f.Daemon, notebooks.Get, notebooks.Ref{Name: "ada"}, "keeps no notebook")
	fake.NotFound(f.Daemon, notebooks.Get, notebooks.Ref{Name: "assistant", For: "trigger:none"})
}

func TestAPurgeTakesTheEntriesOfItsThreadsAndOfItsAccount(t *testing.T) {
	f := open(t)
	thread := f.mail("operator", "assistant", "Remember").Thread
	turn := f.NextTurn()
	f.keep(turn, "from the thread", "x")
	f.end(turn, "Noted.")
	f.write("assistant", "by hand", "x", 0)
	fake.Do(f.Daemon, notebooks.Save, notebooks.Change{Ref: notebooks.Ref{Name: "assistant", For: adaEmail}, Title: "hers", Text: "x"})

	fake.Equal(f.Daemon, "a thread's notes", fake.Do(f.Daemon, purges.Purge, purges.Choice{Thread: thread}).Notes, 1)
	fake.Equal(f.Daemon, "the entries that are left", fmt.Sprint(admin.Each(f.entries("assistant"), func(e notebooks.Entry) string { return e.Title })), "[by hand]")
	fake.Equal(f.Daemon, "a person's notes", fake.Do(f.Daemon, purges.Purge, purges.Choice{Account: "ada"}).Notes, 1)
	fake.Equal(f.Daemon, "the owners that are left", f.owners(), "operator")
	fake.Do(f.Daemon, purges.Purge, purges.Choice{Account: "assistant"})
	fake.Equal(f.Daemon, "the owners after the agent's purge", f.owners(), "")
}
