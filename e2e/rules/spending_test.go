package rules

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/admin/status"
	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/fake"
	"agenticmail/personas"
)

// step plays a step that calls a tool, after which the turn has used some tokens and a cent for each.
func step(turn *fake.Turn, tokens int64) {
	turn.Emit(hosts.Event{Kind: hosts.Counted, Usage: hosts.Usage{InputTokens: tokens, CostUSD: float64(tokens) / 100}})
	turn.Emit(hosts.Event{Kind: hosts.Command, Text: "ls"})
}

func TestALimitStopsATurnAtItsNextStepAndAReplyContinuesIt(t *testing.T) {
	for name, c := range map[string]struct {
		persona           personas.Persona
		dispatcher, reply string
		// after is what the turn that goes on can use.
		after int64
	}{
		"turn_tokens":             {personas.Persona{TurnTokens: 150}, "", "continue", 140},
		"daily_tokens":            {personas.Persona{DailyTokens: 150}, "", "retry", 500},
		"dispatcher.daily_tokens": {personas.Persona{}, "daily_tokens = 150", "retry", 500},
		"dispatcher.daily_cost":   {personas.Persona{}, "daily_cost = 2", "retry", 500},
	} {
		t.Run(name, func(t *testing.T) {
			d := start(t, fake.Options{Dispatcher: c.dispatcher})
			d.Agent(c.persona.Over(personas.Persona{Name: "bob"}))
			sent, turn := d.Send("bob", "Work"), d.NextTurn()
			step(turn, 110)
			step(turn, 220)
			<-turn.Stopped
			told := d.Answer(sent)
			wantContains(t, "the answer", told.Text, "reached a limit", "("+name+")", `reply "`+c.reply+`"`)
			wantEqual(t, "the tokens", fake.Look(d, func(tx *store.Tx) int64 { return tx.TokensSince("bob", time.Time{}) }), 220)

			d.Reply(told, c.reply)
			next := d.NextTurn()
			wantEqual(t, "a session is resumed", next.Session != "", true)
			step(next, c.after)
			next.Say("Finished")
			d.Idle()
			wantEqual(t, "the last mail", newest(d, "operator").Text, "Finished")
		})
	}
}

func TestAFinalMessagePastALimitIsStillSent(t *testing.T) {
	d := start(t, fake.Options{})
	d.Agent(personas.Persona{Name: "bob", TurnTokens: 150, DailyTokens: 150})
	sent, turn := d.Send("bob", "Work"), d.NextTurn()
	step(turn, 110)
	turn.Spend(220)
	turn.Emit(hosts.Event{Kind: hosts.Message, Text: "Done"})
	turn.Say("Done")
	wantEqual(t, "the answer", d.Answer(sent).Text, "Done")
}

func TestAStepThatIsCountedAfterItsToolIsTheLast(t *testing.T) {
	d := start(t, fake.Options{})
	d.Agent(personas.Persona{Name: "bob", TurnTokens: 100})
	sent, turn := d.Send("bob", "Work"), d.NextTurn()
	turn.Emit(hosts.Event{Kind: hosts.Command, Text: "ls"})
	turn.Emit(hosts.Event{Kind: hosts.Output, Text: "a.go"})
	turn.Emit(hosts.Event{Kind: hosts.Counted, Usage: hosts.Usage{InputTokens: 110}, Continues: true})
	wantContains(t, "the answer", d.Answer(sent).Text, "reached a limit")
}

func TestAHostIsToldWhatIsLeftOfTheDailyCost(t *testing.T) {
	d := start(t, fake.Options{Dispatcher: "daily_cost = 2"})
	d.Send("assistant", "A little")
	turn := d.NextTurn()
	step(turn, 50)
	turn.Say("Done")
	sent, turn := d.Send("assistant", "A lot"), d.NextTurn()
	wantEqual(t, "the turn's limit", turn.MaxCostUSD, 1.5)
	turn.Fail(hosts.Failure{Kind: hosts.OverCost, Message: "too much"})
	told := d.Answer(sent)
	wantContains(t, "the answer", told.Text, "$2", "daily_cost", `reply "retry"`)
	d.Reply(told, "retry")
	wantEqual(t, "the limit once the operator has agreed", d.NextTurn().MaxCostUSD, 0)
}

func TestTheInstallationsLimitHoldsEveryAgentsMailAndOnlyTheOperatorLiftsIt(t *testing.T) {
	d := start(t, fake.Options{Dispatcher: "daily_tokens = 150"})
	d.Agent(personas.Persona{Name: "bob"})
	addPerson(d, "pat")
	var asked post.Receipt
	d.Write(func(tx *store.Tx) (err error) {
		asked, err = d.Office.Send(tx, post.Sender{Account: "pat"}, email.Draft{To: post.Addresses("bob"), Subject: "Work", Text: "Work"}, post.Terms{})
		return err
	})
	step(d.NextTurn(), 220)
	d.Idle()
	wantContains(t, "what the asker is told", newest(d, "pat").Text, "once the operator agrees")

	addAs(d, "pat", mails.Sent{Header: mails.HeaderOf(asked.Mail)}, "retry")
	d.Idle()
	held := fake.Do(d, mails.ListHeld, admin.None{})
	if len(held) != 1 {
		t.Fatalf("held: %v", held)
	}
	wantEqual(t, "another agent's mail", d.Send("assistant", "Hello").Deliveries[0].Wake, store.Held)
	d.Send("assistant", "/new\nHello")
	wantEqual(t, "the text below a command", d.Inbox("assistant")[0].Wake, store.Held)

	fake.Do(d, mails.Release, admin.Ref{ID: held[0].ID})
	next := d.NextTurn()
	step(next, 500)
	next.Say("Finished")
	d.Idle()
	wantEqual(t, "the answer", newest(d, "pat").Text, "Finished")
}

func TestStatusShowsHowMuchOfASubscriptionIsUsed(t *testing.T) {
	d := start(t, fake.Options{})
	sent, turn := d.Send("assistant", "Work"), d.NextTurn()
	turn.Emit(hosts.Event{Kind: hosts.LimitsKnown, Subscription: &hosts.Subscription{Limits: []hosts.Limit{
		{Window: "5 hours", UsedPercent: 99, ResetAt: time.Now().Add(-time.Minute)}, {Window: "7 days", UsedPercent: 42},
	}}})
	turn.Say("Done")
	d.Answer(sent)
	d.Restart()
	wantEqual(t, "the share", fake.Do(d, status.Get, admin.None{}).Hosts[0].Used(), "42% of the limit for 7 days is used")
}

// Both are sent with every step of every turn.
func TestTheToolListAndAResumedPromptStaySmall(t *testing.T) {
	d := start(t, fake.Options{})
	first := d.Send("assistant", "1")
	d.NextTurn().Say("Done")
	answer := d.Answer(first)
	d.Reply(answer, "/status")
	d.Reply(answer, "2")
	turn := d.NextTurn()
	if turn.Session == "" || len(turn.Prompt) >= 512 {
		t.Errorf("the prompt for the session %q has %d bytes:\n%s", turn.Session, len(turn.Prompt), turn.Prompt)
	}

	request, err := http.NewRequest(http.MethodPost, turn.ToolsURL, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`))
	must(t, err)
	request.Header = http.Header{
		"Authorization": {"Bearer " + turn.ToolsToken}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
	}
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	list, err := io.ReadAll(response.Body)
	must(t, err)
	wantContains(t, "the tool list", string(list), `"send_email"`)
	t.Logf("the tool list has %d bytes", len(list))
	wantEqual(t, "the tool list is under 16 KB", len(list) < 16<<10, true)
}
