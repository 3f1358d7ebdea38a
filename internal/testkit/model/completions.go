package model

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

func readCompletions(body string) Request {
	request := Request{Host: OpenCode, Body: body}
	var instructions []string
	for _, message := range gjson.Get(body, "messages").Array() {
		text := strings.Join(texts(message.Get("content")), "\n")
		switch message.Get("role").Str {
		case "system", "developer":
			instructions = append(instructions, text)
		case "user":
			request.Prompt, request.Results = text, nil
		case "tool":
			request.Results = append(request.Results, text)
		}
	}
	request.Instructions = strings.Join(instructions, "\n")
	return request
}

func answerCompletions(w http.ResponseWriter, _ Request, reply Reply) {
	if reply.kind == running {
		reply = Builtin("bash", object{"command": reply.text, "description": "Runs the script's command"})
	}
	delta, stop := object{"role": "assistant", "content": reply.text}, "stop"
	if reply.kind == calling {
		name := reply.tool
		if reply.server != "" {
			name = reply.server + "_" + name
		}
		call := object{"index": 0, "id": "call_" + rand.Text(), "type": "function", "function": object{"name": name, "arguments": encode(reply.args)}}
		delta, stop = object{"role": "assistant", "tool_calls": []object{call}}, "tool_calls"
	}
	writeData(w,
		encode(object{"choices": []object{{"index": 0, "delta": delta}}}),
		encode(object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": stop}}, "usage": object{
			"prompt_tokens": InputTokens, "prompt_tokens_details": object{"cached_tokens": CachedTokens},
			"completion_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens,
		}}),
		"[DONE]")
}

func refuseCompletions(reply Reply) refusal {
	body := func(code, message string) string {
		return encode(object{"error": object{"type": code, "code": code, "message": message}})
	}
	switch reply.kind {
	case limited:
		wait := map[string]string{"Retry-After": fmt.Sprintf("%.0f", time.Until(reply.resetAt).Seconds())}
		return refusal{status: http.StatusTooManyRequests, header: wait, body: body("rate_limit_exceeded", "The rate limit is reached.")}
	case noCredit:
		return refusal{status: http.StatusPaymentRequired, body: body("insufficient_quota", "No credit.")}
	default:
		return refusal{status: http.StatusBadRequest, body: body("context_length_exceeded", "This model's maximum context length is 1000000 tokens.")}
	}
}
