package people

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/credentials"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/door/access"
	"agenticmail/internal/door/api"
	"agenticmail/internal/door/tools"
	"agenticmail/internal/door/webhook"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/fake"
	"agenticmail/personas"
)

// served lists all that the HTTP listener serves: the API's routes, and each pattern in package web.
func served(t *testing.T) []string {
	all := []string{"GET " + credentials.SignInPath, "POST " + webhook.Pattern}
	for _, e := range api.Endpoints() {
		all = append(all, e.Method+" "+api.Prefix+e.Path)
	}
	files, err := filepath.Glob("../../internal/door/web/*.go")
	must(t, err)
	for _, file := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		source, err := os.ReadFile(file)
		must(t, err)
		for _, found := range regexp.MustCompile(`"((?:GET|POST|PUT|PATCH|DELETE) /[^\s"]*)"`).FindAllSubmatch(source, -1) {
			all = append(all, string(found[1]))
		}
	}
	slices.Sort(all) // GET comes before the POST that changes what it shows
	return slices.Compact(all)
}

func TestEachRouteAndToolHasARule(t *testing.T) {
	rules := access.Routes()
	for _, pattern := range served(t) {
		if _, ok := rules[pattern]; !ok {
			t.Errorf("%s has no rule: add one to internal/door/access/rules.go", pattern)
		}
		delete(rules, pattern)
	}
	if len(rules) > 0 {
		t.Errorf("there are rules for routes that do not exist: %v", slices.Sorted(maps.Keys(rules)))
	}
	for _, name := range tools.Names() {
		if _, ok := access.Tool(name); !ok {
			t.Errorf("the tool %s has no rule: add one to internal/door/access/rules.go", name)
		}
	}
}

// job is a thread with a file, a turn and a change, all of which hold its word.
type job struct {
	word                        string
	thread, mail, request, turn int64
}

func (f *firm) job(c admin.Caller, word string) job {
	f.t.Helper()
	draft := mails.Draft{To: []string{"coder"}, Text: word, Attachments: []mails.File{{Name: word + ".txt", Data: []byte(word)}}}
	sent, err := mails.Send(admin.As(context.Background(), c), f.Admin, draft)
	must(f.t, err)
	turn := f.NextTurn()
	turn.Emit(hosts.Event{Kind: hosts.Command, Text: "echo " + word})
	f.tool(turn, "save_to_notebook", fake.Args{"title": word, "text": word})
	must(f.t, os.WriteFile(filepath.Join(turn.Workspace, word), []byte(word), 0o600))
	f.end(turn, word)
	return fake.Look(f.Daemon, func(tx *store.Tx) job {
		r, _ := tx.Request(sent.Deliveries[0].Request)
		return job{word, r.Thread, r.Mail, r.ID, tx.TurnsFor(r)[0].ID}
	})
}

var wildcard = regexp.MustCompile(`\{\w+\}`)

// pathTo fills a pattern in with a job's ids, and reports whether it has any of them.
func (j job) pathTo(pattern string) (path string, names bool) {
	plain := strings.NewReplacer("{$}", "", "{account}", "coder", "{uid}", "1", "/files/{file}", "/files/0", "{file}", "console.css",
		"/notebooks/{id}", "/notebooks/coder", "/notebooks/{name}", "/notebooks/coder").Replace(pattern)
	path = plain
	for prefix, id := range map[string]int64{"/threads/": j.thread, "/changes/": j.thread, "/mails/": j.mail, "/requests/": j.request, "/turns/": j.turn} {
		if strings.HasPrefix(strings.TrimPrefix(plain, api.Prefix), prefix) {
			path = wildcard.ReplaceAllString(plain, fmt.Sprint(id))
		}
	}
	if strings.HasSuffix(path, "/transcript") {
		path += fmt.Sprint("?turn=", j.turn)
	}
	return wildcard.ReplaceAllString(path, "0"), path != plain
}

// These repeat, on purpose, the outline of the rules: no line there can open any of this by mistake.
var (
	neverForPeople = regexp.MustCompile(`merge|push|approv|held|accounts|agent|people|person|tokens|links|console|grants|schedules|triggers|teams|jobs|` +
		`mailboxes|daemon|pause|metrics|needs|purge|delete|export|v1/status|turns/\{\w+\}/`)
	forOneAgent = regexp.MustCompile(`^(POST /api/v1/(mails|inbox/.*)|GET /api/v1/(inbox.*|requests/.*|threads/\{id\}))$`)
)

func TestEachKindOfCallerGetsWhatItsRuleAllowsAndNothingOfOthers(t *testing.T) {
	f := open(t)
	f.coder("coder")
	nobody, oneAgent := client{f: f}, f.token(credentials.NewToken{Name: "ci", To: "coder"})
	jobs := []job{
		f.job(admin.Caller{Account: store.Operator, Admin: true}, "SALARY"),
		f.job(admin.Caller{Account: "ada"}, "WALNUT"),
		f.job(admin.Caller{Account: store.Operator, Token: "ci", To: "coder"}, "BUILDLOG"),
	}
	adasToken := f.token(credentials.NewToken{As: "ada"})
	callers := []struct {
		name string
		// circle is the narrowest that the caller is in, with a token and in a browser. own is their job's word.
		circle         access.Circle
		token, browser client
		own            string
	}{
		{"nobody", access.Anyone, nobody, nobody, ""},
		{"an expired token, and a token in place of a cookie", access.Anyone, f.token(credentials.NewToken{Name: "old", Expires: 1}), adasToken, ""},
		{"a cookie in place of a token", access.Anyone, f.browser("operator"), nobody, ""},
		{"a token for one agent", access.Senders, oneAgent, client{}, "BUILDLOG"},
		{"bob", access.People, f.token(credentials.NewToken{As: "bob"}), f.browser("bob"), ""},
		{"ada", access.People, adasToken, f.browser("ada"), "WALNUT"},
		{"max", access.Admins, f.token(credentials.NewToken{As: "max"}), f.browser("max"), ""},
		{"operator", access.Admins, f.token(credentials.NewToken{Name: "plain"}), f.browser("operator"), ""},
	}
	rules := access.Routes()
	for _, pattern := range served(t) {
		circle := rules[pattern]
		if circle != access.Admins && circle != access.Anyone && neverForPeople.MatchString(pattern) || (circle == access.Senders) != forOneAgent.MatchString(pattern) {
			t.Errorf("%s is open to the circle %d", pattern, circle)
		}
		method, place, _ := strings.Cut(pattern, " ")
		for _, caller := range callers {
			c := caller.browser
			switch {
			case strings.HasPrefix(place, api.Prefix) || place == "/metrics":
				c = caller.token
			case c.f == nil:
				continue
			case place == "/sign-out" && caller.circle != access.Anyone:
				c = f.browser(caller.name)
			}
			for _, j := range jobs {
				path, names := j.pathTo(place)
				// An admin's change must get past the rule, and then find nothing to do.
				if caller.circle == access.Admins && method != http.MethodGet {
					path, _ = job{}.pathTo(place)
					path += "?unknown=1"
				}
				r := c.do(method, path, "")
				var ok bool
				switch refused := r.status == http.StatusUnauthorized || r.status == http.StatusTooManyRequests; {
				case circle == access.Anyone:
					ok = r.status != http.StatusForbidden
				case caller.circle == access.Anyone:
					ok = refused
				case caller.circle > circle:
					ok = r.status == http.StatusForbidden
				case names && caller.circle != access.Admins && j.word != caller.own:
					ok = r.status == http.StatusNotFound
				case names && method == http.MethodGet:
					ok = r.status == http.StatusOK
				case names && caller.circle != access.Admins:
					ok = r.status < http.StatusBadRequest
				default:
					ok = !refused && r.status != http.StatusForbidden && r.status < http.StatusInternalServerError
				}
				if !ok {
					t.Errorf("%s %s gave %s %d: %.300s", method, path, caller.name, r.status, r.body)
				}
				for _, other := range jobs {
					if caller.circle != access.Admins && other.word != caller.own {
						f.lacks(method+" "+path+" for "+caller.name, strings.ToUpper(r.body), other.word)
					}
				}
				if !names || place == "/sign-out" {
					break
				}
			}
		}
	}
}

func TestEachToolShowsWorkNothingOfOthersThreads(t *testing.T) {
	f := open(t)
	f.Agent(personas.Persona{Name: "wren", Allow: []string{"eve@far.test"}})
	private := f.mail("operator", "wren", "SALARY")
	turn := f.NextTurn()
	turn.Emit(hosts.Event{Kind: hosts.Command, Text: "echo SALARY"})
	f.tool(turn, "mark_unread", fake.Args{"uid": 1})
	f.tool(turn, "save_to_notebook", fake.Args{"title": "pay", "text": "SALARY"})
	f.end(turn, "SALARY")
	// Each tool that can name a mail, a task, a thread or a turn is aimed at the operator's, and must refuse.
	aimed := map[string]fake.Args{
		"read_email": {"uid": 1}, "mark_read": {"uid": 1}, "mark_unread": {"uid": 1}, "get_thread_id": {"uid": 1}, "claim_task": {"id": 1}, "submit_result": {"id": 1},
		"forward_email": {"uid": 1, "to": "ada"}, "reply_email": {"uid": 1, "text": "Hello"}, "tail_worker": {"workerId": 1},
		"send_email": {"to": "ada", "subject": "Hello", "inReplyTo": private.MessageID}, "save_thread_memory": {"threadId": private.Thread},
	}
	others := map[string]fake.Args{
		"list_inbox": {}, "inbox_digest": {}, "check_messages": {}, "check_tasks": {}, "list_agents": {}, "whoami": {}, "check_activity": {"includeRecent": true},
		"search_emails": {"text": "salary"}, "wait_for_email": {"timeout": 0.01, "subject": "salary"},
		"broadcast_email": {"to": []string{"bob"}, "subject": "Hello"}, "message_agent": {"agent": "bob", "subject": "Hello", "text": "Hello"},
		"read_notebook": {}, "save_to_notebook": {"title": "pay", "text": "Hello"},
	}
	// These would keep the turn from ending, and name nothing of anyone's.
	waits := []string{"call_agent", "ask_sender", "request_access"}
	oneAgent := f.token(credentials.NewToken{Name: "ci", To: "wren"})
	for name, begin := range map[string]func(){
		"a person":          func() { f.mail("ada", "wren", "Look around") },
		"an outside sender": func() { f.receive(proved, "eve@far.test", "me+wren@near.test", "Look around") },
		"a token": func() {
			oneAgent.want(http.StatusOK, "POST", "/api/v1/mails", `{"to": ["wren"], "text": "Look around"}`)
		},
	} {
		begin()
		turn := f.NextTurn()
		for _, tool := range tools.Names() {
			args, works := others[tool]
			if circle, _ := access.Tool(tool); slices.Contains(waits, tool) {
				continue
			} else if !works && circle != access.Admins && aimed[tool] == nil {
				t.Errorf("%s is not tried: give it arguments in this test", tool)
			} else if !works {
				args = aimed[tool]
			}
			result, err := turn.Tool(tool, args)
			f.lacks(tool+" for "+name, result, "SALARY")
			if works != (err == nil) {
				t.Errorf("%s for %s gave %q, %v", tool, name, result, err)
			}
		}
		f.end(turn, "Nothing.")
	}
	f.lacks("ada's mail", fmt.Sprint(f.Inbox("ada")), "SALARY", private.MessageID)
}
