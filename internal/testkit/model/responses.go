package model

import (
	"crypto/rand"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	// codexContext matches what Codex adds to the history in the user's name.
	codexContext = regexp.MustCompile(`^(# AGENTS\.md instructions|</?(environment_context|user_instructions|turn_aborted|hook_prompt|skill|image|subagent_notification|recommended_plugins)\b)`)
	// codexTiming matches the lines that Codex puts before a tool's output.
	codexTiming = regexp.MustCompile(`^(?:[A-Z][^\n]*\n){1,5}?Output:\n?`)
)

func readResponses(body string) Request {
	request := Request{Host: Codex, Body: body}
	instructions := texts(gjson.Get(body, "instructions"))
	for _, item := range gjson.Get(body, "input").Array() {
		switch role := item.Get("role").Str; {
		case role == "developer" || role == "system":
			instructions = append(instructions, texts(item.Get("content"))...)
		case role == "user":
			if typed := slices.DeleteFunc(texts(item.Get("content")), codexContext.MatchString); len(typed) > 0 {
				request.Prompt, request.Results = strings.Join(typed, "\n"), nil
			}
		case strings.HasSuffix(item.Get("type").Str, "_output"):
			request.Results = append(request.Results, codexOutput(item.Get("output")))
		}
	}
	request.Instructions = strings.Join(instructions, "\n")
	return request
}

// codexOutput is a tool's output as the tool gave it.
func codexOutput(output gjson.Result) string {
	text := codexTiming.ReplaceAllString(strings.Join(texts(output), "\n"), "")
	if blocks := gjson.Parse(text); gjson.Valid(text) && blocks.Get("0.type").Str == "text" {
		return strings.Join(texts(blocks), "\n")
	}
	return text
}

func answerResponses(w http.ResponseWriter, _ Request, reply Reply) {
	if reply.kind == running {
		reply = Builtin("exec_command", object{"cmd": reply.text, "yield_time_ms": 30000})
	}
	item := object{"type": "function_call", "call_id": "call_" + rand.Text(), "name": reply.tool}
	switch input, freeform := reply.args.(string); {
	case reply.kind == saying:
		item = object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": reply.text}}}
	case reply.server != "":
		item["namespace"], item["arguments"] = "mcp__"+reply.server, encode(reply.args)
	case freeform:
		item["type"], item["input"] = "custom_tool_call", input
	default:
		item["arguments"] = encode(reply.args)
		if namespace, name, ok := strings.Cut(reply.tool, "."); ok {
			item["namespace"], item["name"] = namespace, name
		}
	}
	writeEvents(w,
		object{"type": "response.output_item.done", "item": item},
		object{"type": "response.completed", "response": object{
			"id": "resp_" + rand.Text(),
			"usage": object{
				"input_tokens":         InputTokens,
				"input_tokens_details": object{"cached_tokens": CachedTokens},
				"output_tokens":        OutputTokens,
				"total_tokens":         InputTokens + OutputTokens,
			},
		}})
}

func refuseResponses(reply Reply) refusal {
	switch reply.kind {
	case limited:
		return refusal{status: http.StatusTooManyRequests, body: encode(object{"error": object{
			"type": "usage_limit_reached", "plan_type": "pro", "resets_at": reply.resetAt.Unix(),
		}})}
	case noCredit:
		return refusal{status: http.StatusTooManyRequests, body: `{"error":{"type":"insufficient_quota","code":"insufficient_quota","message":"No credit."}}`}
	default:
		// This one refusal comes inside a stream that began well.
		return refusal{status: http.StatusOK, body: "event: response.failed\ndata: " +
			`{"type":"response.failed","response":{"error":{"code":"context_length_exceeded","message":"Too long."}}}` + "\n\n"}
	}
}
