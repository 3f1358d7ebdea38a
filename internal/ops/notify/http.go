package notify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"agenticmail/internal/text/term"
)

// client follows no redirect, which would turn the POST into a GET that seems to succeed.
var client = http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// refusal is an answer other than 2xx.
type refusal struct {
	status int
	reason string
	// wait is how long the server wants to be left alone.
	wait time.Duration
}

func (r *refusal) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("the server answered %d %s: %s", r.status, http.StatusText(r.status), r.reason), ": ")
}

func postJSON(ctx context.Context, address string, message any) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil || request.URL.Host == "" {
		return errors.New("the URL or the token is malformed: a URL begins with https:// or http://")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err) // the outer error quotes the URL
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return readRefusal(response)
	}
	return nil
}

// slackError is the whole of Slack's answer, as in "channel_not_found".
var slackError = regexp.MustCompile(`^[a-z]+(?:_[a-z]+)+$`)

// readRefusal takes the reason and the wait from where each chat service puts them.
func readRefusal(response *http.Response) *refusal {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 8<<10)) // the status is enough without it
	var said struct {
		// These two are Discord's, and the others Telegram's.
		Message     string  `json:"message"`
		RetryAfter  float64 `json:"retry_after"`
		Description string  `json:"description"`
		Parameters  struct {
			RetryAfter float64 `json:"retry_after"`
		} `json:"parameters"`
	}
	_ = json.Unmarshal(body, &said) // other servers say other things
	header := response.Header.Get("Retry-After")
	seconds, _ := strconv.ParseFloat(header, 64)
	if date, err := http.ParseTime(header); err == nil {
		seconds = time.Until(date).Seconds()
	}
	r := &refusal{status: response.StatusCode}
	if seconds = max(seconds, said.RetryAfter, said.Parameters.RetryAfter); seconds > 0 {
		r.wait = time.Duration(min(seconds, giveUpAfter.Seconds()) * float64(time.Second))
	}
	r.reason = term.Line(withoutURL(cmp.Or(said.Description, said.Message, string(slackError.Find(bytes.TrimSpace(body)))), response.Request.URL), 200)
	return r
}

// withoutURL hides each piece of a URL that could be a secret, since servers quote what they refuse.
func withoutURL(text string, u *url.URL) string {
	const shortest = 4
	pieces := strings.FieldsFunc(u.String()+" "+u.Path+" "+strings.TrimPrefix(u.Path, "/bot"), func(r rune) bool { return strings.ContainsRune("/?&=:@ ", r) })
	for _, piece := range pieces {
		if len(piece) >= shortest {
			text = strings.ReplaceAll(text, piece, "…")
		}
	}
	return text
}
