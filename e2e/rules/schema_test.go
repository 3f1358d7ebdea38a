package rules

import (
	"fmt"
	"testing"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/testkit/fake"
	"agenticmail/personas"
)

const (
	majorDifference = `[{"screenshot":"a.png","where":"top","expected":"a logo","actual":"none","severity":"major"}]`
	failedReview    = `{"verdict":"fail","summary":"No logo.","differences":` + majorDifference + `}`
)

func TestEveryAnswerOfAnAgentFitsItsRolesSchema(t *testing.T) {
	d := start(t, fake.Options{})
	d.Agent(personas.Persona{Name: "eye", Role: "visual-reviewer"})
	sent := d.Send("eye", "Compare them.")
	d.NextTurn().Say(`{"verdict":"pass","summary":"No logo.","differences":` + majorDifference + `}`)
	d.NextTurn().Say(`{"verdict":"fail","summary":"No reason.","differences":[]}`)
	d.NextTurn().Say(failedReview)
	wantEqual(t, "the answer", d.Answer(sent).Text, failedReview)

	d.Send("assistant", "Have it reviewed.")
	caller := d.NextTurn()
	_, err := caller.Tool("call_agent", fake.Args{"target": "eye", "task": "Compare.", "outputSchema": fake.Args{"type": "array"}})
	wantContains(t, "the refusal", fmt.Sprint(err), "without outputSchema", `"verdict"`)
	result := make(chan string)
	go func() {
		text, err := caller.Tool("call_agent", fake.Args{"target": "eye", "task": "Compare."})
		result <- fmt.Sprint(text, err)
	}()
	d.NextTurn().Say("It looks fine.")
	d.NextTurn().Say(failedReview)
	wantContains(t, "the call's result", <-result, failedReview)
	caller.Say("Reviewed.")

	p := fake.Do(d, accounts.Get, admin.Named{Name: "eye"}).Persona
	p.Role = "reviewer"
	wantEqual(t, "the schema under another role", fake.Do(d, accounts.Set, accounts.EditedAccount{Persona: p}).OutputSchema, "")
	p.OutputSchema = "{"
	_, err = accounts.Set(t.Context(), d.Admin, accounts.EditedAccount{Persona: p})
	wantContains(t, "the refusal", fmt.Sprint(err), "not a usable JSON Schema")
}

func TestACallersOwnSchemaLeavesTheResultAsItWasWritten(t *testing.T) {
	const fenced = "```json\n[1]\n```"
	d := start(t, fake.Options{})
	d.Agent(personas.Persona{Name: "counter"})
	d.Send("assistant", "Have it counted.")
	caller, result := d.NextTurn(), make(chan string)
	go func() {
		text, err := caller.Tool("call_agent", fake.Args{"target": "counter", "task": "Count.", "outputSchema": fake.Args{"type": "array"}})
		result <- fmt.Sprint(text, err)
	}()
	d.NextTurn().Say(fenced)
	wantContains(t, "the call's result", <-result, fenced)
}
