package model

import (
	"crypto/rand"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// claudeContext matches what Claude Code adds to the history in the user's name.
var claudeContext = regexp.MustCompile(`^\s*(<system-reminder>|\[Request interrupted|\[Image[: ]|Stop hook feedback)`)

func readMessages(body string) Request {
	request := Request{Host: Claude, Body: body}
	instructions := texts(gjson.Get(body, "system"))
	for _, message := range gjson.Get(body, "messages").Array() {
		content := message.Get("content")
		switch message.Get("role").Str {
		case "system":
			instructions = append(instructions, texts(content)...)
		case "user":
			for _, result := range content.Get(`#(type=="tool_result")#`).Array() {
				request.Results = append(request.Results, strings.Join(texts(result.Get("content")), "\n"))
			}
			// The prompt of a turn that got no answer shares a message with the next.
			if typed := slices.DeleteFunc(texts(content), claudeContext.MatchString); len(typed) > 0 {
				request.Prompt, request.Results = typed[len(typed)-1], nil
			}
		}
	}
	request.Instructions = strings.Join(instructions, "\n")
	return request
}

func answerMessages(w http.ResponseWriter, request Request, reply Reply) {
	if reply.kind == running {
		reply = Builtin("Bash", object{"command": reply.text})
	}
	stop := "end_turn"
	block := object{"type": "text", "text": reply.text}
	opening := object{"type": "text", "text": ""}
	delta := object{"type": "text_delta", "text": reply.text}
	if reply.kind == calling {
		name := reply.tool
		if reply.server != "" {
			name = "mcp__" + reply.server + "__" + name
		}
		stop = "tool_use"
		opening = object{"type": "tool_use", "id": "toolu_" + rand.Text(), "name": name, "input": object{}}
		block = maps.Clone(opening)
		block["input"] = reply.args
		delta = object{"type": "input_json_delta", "partial_json": encode(reply.args)}
	}
	usage := object{"input_tokens": InputTokens - CachedTokens, "cache_read_input_tokens": CachedTokens, "output_tokens": OutputTokens}
	message := object{
		"type": "message", "id": "msg_" + rand.Text(), "role": "assistant",
		"model": gjson.Get(request.Body, "model").Str, "content": []object{}, "usage": usage,
	}
	if !gjson.Get(request.Body, "stream").Bool() {
		message["content"], message["stop_reason"] = []object{block}, stop
		writeJSON(w, message)
		return
	}
	usage["output_tokens"] = 1 // as the service does, until the message ends
	writeEvents(w,
		object{"type": "message_start", "message": message},
		object{"type": "content_block_start", "index": 0, "content_block": opening},
		object{"type": "content_block_delta", "index": 0, "delta": delta},
		object{"type": "content_block_stop", "index": 0},
		object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": OutputTokens}},
		object{"type": "message_stop"})
}

func refuseMessages(reply Reply) refusal {
	body := func(kind, message string) string {
		return encode(object{"type": "error", "error": object{"type": kind, "message": message}})
	}
	switch reply.kind {
	case limited:
		return refusal{status: http.StatusTooManyRequests, body: body("rate_limit_error", "The usage limit is reached."), header: map[string]string{
			"Anthropic-Ratelimit-Unified-Status":               "rejected",
			"Anthropic-Ratelimit-Unified-Reset":                strconv.FormatInt(reply.resetAt.Unix(), 10),
			"Anthropic-Ratelimit-Unified-Representative-Claim": "five_hour",
			"X-Should-Retry":                                   "false",
		}}
	case noCredit:
		return refusal{status: http.StatusBadRequest, body: body("invalid_request_error", "Your credit balance is too low to access the Anthropic API.")}
	default:
		return refusal{status: http.StatusBadRequest, body: body("invalid_request_error", "prompt is too long: 2000000 tokens > 1000000 maximum")}
	}
}
