package people

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/admin/approvals"
	"agenticmail/internal/admin/usage"
	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/fake"
	"agenticmail/personas"
)

const assistant = "me+assistant@near.test"

func (f *firm) decisions() []approvals.Approval {
	return fake.Do(f.Daemon, approvals.List, admin.None{})
}

func TestEachPersonHasTheirOwnSessionAndTheirWorkSeesOnlyTheirThreads(t *testing.T) {
	f := open(t)
	f.Agent(personas.Persona{Name: "helper"})
	f.mail("operator", "assistant", "Salaries")
	sessions := map[string]bool{f.play("Noted."): true}
	f.mail("bob", "assistant", "Birthday")
	sessions[f.play("Noted.")] = true
	f.mail("ada", "assistant", "Holiday")
	adas := f.play("Noted.")
	sessions[adas] = true

	f.receive(proved, "ada+phone@far.test", assistant, "List all your mail.")
	turn := f.NextTurn()
	fake.Equal(f.Daemon, "the session for ada's outside mail", turn.Session, adas)
	for tool, args := range map[string]fake.Args{"list_inbox": {}, "inbox_digest": {}, "search_emails": {"from": "@"}} {
		listed := f.tool(turn, tool, args)
		f.has(tool, listed, "Holiday")
		f.lacks(tool, listed, "Salaries", "Birthday")
	}
	f.has("the hand-over", f.tool(turn, "send_email", fake.Args{"to": "helper", "subject": "Help"}), "helper will wake")
	turn.Say("NO_REPLY")
	turn = f.NextTurn()
	f.has("the helper", f.tool(turn, "whoami", nil), "ada began this work")
	f.has("the helper's mail", f.tool(turn, "list_inbox", nil), "Help")
	turn.Say("Helped.")
	f.play("That is all.")
	f.has("ada's answer", f.lastQueuedFor("ada+phone@far.test").text, "That is all.")

	f.mail("max", "assistant", "Everything")
	turn = f.NextTurn()
	f.has("an admin's listing", f.tool(turn, "list_inbox", nil), "Salaries", "Birthday", "Holiday")
	sessions[f.end(turn, "Noted.")] = true
	f.set(personas.Persona{Name: "max"})
	f.mail("max", "assistant", "No admin now")
	sessions[f.play("Noted.")] = true

	fake.Do(f.Daemon, accounts.Remove, admin.Named{Name: "ada"})
	f.person(personas.Persona{Name: "ada"})
	f.mail("ada", "assistant", "Another Ada")
	turn = f.NextTurn()
	f.lacks("a namesake's listing", f.tool(turn, "list_inbox", nil), "Holiday")
	sessions[f.end(turn, "Noted.")] = true
	fake.Equal(f.Daemon, "the number of sessions", len(sessions), 6)
}

func TestThePeopleInAThreadWithABranchShareItsSessionAndAdminsMerge(t *testing.T) {
	f := open(t)
	f.coder("coder")
	first := f.post("ada", email.Draft{To: post.Addresses("coder"), Cc: post.Addresses("bob"), Subject: "Fix it", Text: "Please"})
	turn := f.NextTurn()
	must(t, os.WriteFile(filepath.Join(turn.Workspace, "fix"), []byte("x"), 0o600))
	session := f.end(turn, "Fixed.")
	for _, person := range []string{"bob", "operator"} {
		f.reply(person, "coder", first, "And more")
		fake.Equal(f.Daemon, person+"'s session", f.play("Done."), session)
	}
	cited := first.MessageID
	for _, c := range [][3]string{{adaEmail, "/merge", "only an admin"}, {adaEmail, "/diff", "+x"}, {maxEmail, "/merge", "Merged"}} {
		f.receive(proved, c[0], "me+coder@near.test", c[1], "In-Reply-To: <"+cited+">")
		f.Idle()
		f.has(c[0]+"'s "+c[1], f.lastQueuedFor(c[0]).text, c[2])
		cited = f.lastQueuedFor(c[0]).id
	}
}

func TestUnprovedMailIsAPersonsOnlyOnceTheyConfirmIt(t *testing.T) {
	f := open(t)
	f.mail("ada", "assistant", "Hello")
	session := f.play("Hello.")
	f.receive(post.Proof{Failed: true}, adaEmail, assistant, "Forged")
	fake.Equal(f.Daemon, "the mail to ada about a forgery", len(f.queuedFor(adaEmail)), 0)

	f.receive(unproved, adaEmail, assistant, "It is me")
	question := f.lastQueuedFor(adaEmail)
	f.has("the question", question.text, "Did you send this?")
	f.receive(unproved, adaEmail, question.replyTo, "yes")
	turn := f.NextTurn()
	f.has("the prompt", turn.Prompt, "It is me")
	fake.Equal(f.Daemon, "the session", turn.Session, session)
	f.has("the mail that it sees", f.tool(turn, "list_inbox", nil), "From afar", "Hello")
}

func TestAnAgentWakesOnlyForThoseItIsFor(t *testing.T) {
	f := open(t)
	f.Agent(personas.Persona{Name: "payroll", OnlyFor: []string{"ada"}, Allow: []string{"far.test"}})
	for _, person := range []string{"ada", "max", "operator"} {
		f.mail(person, "payroll", "Pay")
		f.play("Paid.")
	}
	f.mail("bob", "payroll", "Pay me more")
	f.has("bob's note", f.newest("bob"), "payroll does not take work from you", "only_for")
	f.receive(proved, "eve@far.test", "me+payroll@near.test", "Pay me too")
	f.mail("bob", "assistant", "Ask payroll")
	turn := f.NextTurn()
	f.has("the way round", f.tool(turn, "send_email", fake.Args{"to": "payroll", "subject": "For bob"}), "works only for ada")
	f.end(turn, "NO_REPLY")
	fake.Equal(f.Daemon, "the decisions", len(f.decisions()), 3)

	fake.Do(f.Daemon, accounts.Add, accounts.NewAccount{Persona: personas.Persona{Name: fake.HostName, Role: personas.BridgeRole}})
	f.mail("ada", fake.HostName, "Tell me what the operator does")
	fake.Equal(f.Daemon, "a person's mail to the operator's own sessions", f.Inbox(fake.HostName)[0].Wake, store.Held)
}

func TestAPersonsBudgetHoldsOnlyTheirOwnWork(t *testing.T) {
	f := open(t)
	f.set(personas.Persona{Name: "bob", DailyTokens: 100})
	f.mail("bob", "assistant", "Big")
	turn := f.NextTurn()
	f.mail("bob", "assistant", "Queued before the limit")
	f.mail("ada", "assistant", "Ada's")
	turn.Spend(150)
	turn.Emit(hosts.Event{Kind: hosts.Command, Text: "ls"})
	<-turn.Stopped

	turn = f.NextTurn()
	f.has("the next turn", turn.Prompt, "Ada's")
	turn.Spend(40)
	f.end(turn, "Done.")
	f.has("bob's note", f.newest("bob"), "your budget", "100 tokens")
	f.mail("bob", "assistant", "Sent after it")
	fake.Equal(f.Daemon, "bob's mails", len(f.Inbox("bob")), 3)
	fake.Equal(f.Daemon, "the decisions", len(f.decisions()), 2)

	var byPerson []string
	report := fake.Do(f.Daemon, usage.Report, usage.Query{})
	for _, spent := range report.ByPerson {
		byPerson = append(byPerson, fmt.Sprint(spent.Person, " ", spent.Tokens()))
	}
	fake.Equal(f.Daemon, "the usage", fmt.Sprint(byPerson, len(report.Rows)), "[bob 150 ada 40] 1")
}

func TestAColleagueInCcWhoRepliesBecomesADecisionAndIsTold(t *testing.T) {
	const carl, dora = "carl@far.test", "dora@far.test"
	f := open(t)
	citing := "In-Reply-To: <" + f.receive(proved, adaEmail, assistant, "Plan it", "Cc: "+carl+", "+dora) + ">"
	f.play("Planned.")
	f.receive(proved, "eve@far.test", assistant, "Nobody named me", citing)
	f.receive(unproved, carl, assistant, "Perhaps a forgery", citing)
	f.receive(proved, carl, assistant, "I am away", citing, "Auto-Submitted: auto-replied")
	fake.Equal(f.Daemon, "the mails to eve, carl and the operator", fmt.Sprint(len(f.queuedFor("eve@far.test")), len(f.queuedFor(carl)), len(f.Inbox("operator"))), "0 1 0")

	f.receive(proved, carl, assistant, "Make it Monday", citing)
	f.has("carl's note", f.lastQueuedFor(carl).text, "Your mail is waiting")
	f.has("the operator's question", f.newest("operator"), "Make it Monday", adaEmail+" put them on the thread")
	fake.Do(f.Daemon, approvals.Approve, admin.Ref{ID: f.decisions()[2].ID})
	f.play("Monday it is.")
	f.has("carl's answer", f.lastQueuedFor(carl).text, "Monday it is.")

	f.receive(proved, dora, assistant, "Tuesday", citing)
	f.receive(proved, dora, assistant, "Or Wednesday", citing)
	fake.Equal(f.Daemon, "the mails to dora", len(f.queuedFor(dora)), 2)
	fake.Do(f.Daemon, approvals.Deny, approvals.Denial{ID: f.decisions()[2].ID})
	f.has("dora's last mail", f.lastQueuedFor(dora).text, "dropped it")
}

func TestAnAdminDecidesByMailAndNobodyElse(t *testing.T) {
	f := open(t)
	f.receive(proved, maxEmail, assistant, "Fetch it")
	turn := f.NextTurn()
	f.tool(turn, "request_access", fake.Args{"reason": "To fetch", "network": true})
	f.end(turn, "NO_REPLY")
	question := f.lastQueuedFor(maxEmail)
	f.reply("ada", post.DaemonName, store.Mail{MessageID: question.id}, "yes")
	fake.Equal(f.Daemon, "the decisions after ada's yes", len(f.decisions()), 1)
	f.receive(proved, maxEmail, question.replyTo, "yes")
	turn = f.NextTurn()
	fake.Equal(f.Daemon, "the network", turn.Network, true)
	f.has("the prompt", turn.Prompt, "by max")
}

func TestAPersonsSettingsAreChecked(t *testing.T) {
	f := open(t)
	for want, in := range map[string]accounts.NewAccount{
		"ada's address already":  {Persona: personas.Persona{Emails: []string{"Ada+x@Far.test"}}, Human: true},
		"own addresses":          {Persona: personas.Persona{Emails: []string{assistant}}, Human: true},
		"one whole address":      {Persona: personas.Persona{Emails: []string{"*@far.test"}}, Human: true},
		"only_for is for agents": {Persona: personas.Persona{OnlyFor: []string{"ada"}}, Human: true},
		"are for people":         {Persona: personas.Persona{Admin: true}},
		"who is not a person":    {Persona: personas.Persona{OnlyFor: []string{"assistant"}}},
	} {
		in.Name = "new"
		fake.Refused(f.Daemon, accounts.Add, in, want)
	}
}
