package model_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agenticmail/internal/testkit/model"
)

// The hosts' tests cover the streams. Claude Code makes these calls only now and then.
func TestMessagesWithoutAStream(t *testing.T) {
	server := model.Start(model.Steps(model.Shell("true"), model.Say("Done.").WithHeader("Request-Id", "7")))
	defer server.Close()
	post := func(path, body string) (gjson.Result, http.Header) {
		response, err := http.Post(server.URL+path, "application/json", strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		if err != nil {
			t.Fatal(err)
		}
		return gjson.ParseBytes(answer), response.Header
	}

	const prompt = `{"role":"user","content":"Begin."}`
	if got, _ := post("/v1/messages", `{"messages":[`+prompt+`]}`); got.Get("content.0.input.command").Str != "true" {
		t.Errorf("the first step is %s", got)
	}
	got, header := post("/v1/messages", `{"messages":[`+prompt+`,{"role":"user","content":[{"type":"tool_result"}]}]}`)
	if got.Get("content.0.text").Str != "Done." || header.Get("Request-Id") != "7" {
		t.Errorf("the second step is %s, with %v", got, header)
	}
	if got, _ := post("/v1/messages/count_tokens", `{}`); got.Get("input_tokens").Int() != model.InputTokens || len(server.Requests()) != 2 {
		t.Errorf("counting gave %s, and %d requests are recorded", got, len(server.Requests()))
	}
}
