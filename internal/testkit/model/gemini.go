package model

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	// geminiContext matches what Gemini CLI adds to the history in the user's name.
	geminiContext = regexp.MustCompile(`^\s*<(session_context|loaded_context)>`)
	// geminiFrame matches what it puts around a tool's output.
	geminiFrame = regexp.MustCompile(`</?untrusted_context>\n?|^Output: |\nProcess Group PGID: \d+`)
)

func readGemini(body string) Request {
	request := Request{Host: Gemini, Body: body, Instructions: strings.Join(texts(gjson.Get(body, "systemInstruction.parts")), "\n")}
	for _, parts := range gjson.Get(body, `contents.#(role=="user")#.parts`).Array() {
		for _, response := range parts.Get("#.functionResponse.response").Array() {
			output := geminiFrame.ReplaceAllString(response.Get("output").Str+response.Get("error").Str, "")
			request.Results = append(request.Results, strings.TrimSpace(strings.TrimPrefix(output, "Output: ")))
		}
		if typed := slices.DeleteFunc(texts(parts), geminiContext.MatchString); len(typed) > 0 {
			request.Prompt, request.Results = typed[len(typed)-1], nil
		}
	}
	return request
}

func answerGemini(w http.ResponseWriter, _ Request, reply Reply) {
	if reply.kind == running {
		reply = Builtin("run_shell_command", object{"command": reply.text})
	}
	part := object{"text": reply.text}
	if reply.kind == calling {
		name := reply.tool
		if reply.server != "" {
			name = "mcp_" + reply.server + "_" + name
		}
		part = object{"functionCall": object{"name": name, "args": reply.args}}
	}
	writeData(w, encode(object{
		"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}},
		"usageMetadata": object{
			"promptTokenCount": InputTokens, "cachedContentTokenCount": CachedTokens,
			"candidatesTokenCount": OutputTokens, "totalTokenCount": InputTokens + OutputTokens,
		},
	}))
}

func refuseGemini(reply Reply) refusal {
	refuse := func(code int, status, message string) refusal {
		return refusal{status: code, body: encode(object{"error": object{"code": code, "status": status, "message": message}})}
	}
	switch reply.kind {
	case limited:
		return refuse(http.StatusTooManyRequests, "RESOURCE_EXHAUSTED", "The quota is used up.")
	case noCredit:
		return refuse(http.StatusBadRequest, "FAILED_PRECONDITION", "Enable billing for this project.")
	default:
		return refuse(http.StatusBadRequest, "INVALID_ARGUMENT", "The input token count (2000000) exceeds the maximum number of tokens allowed (1048576).")
	}
}
