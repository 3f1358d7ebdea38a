package team

import (
	"fmt"
	"strings"
	"testing"

	"agenticmail/internal/store"
	"agenticmail/personas"
)

func TestTheNextStep(t *testing.T) {
	type task = store.TeamTask
	work := func(state store.TaskState, member string, needs ...int) task {
		return task{Duty: store.DutyWork, State: state, Member: member, Needs: needs}
	}
	done, queued := work(store.TaskDone, "a"), work(store.TaskQueued, "")
	running, failed := work(store.TaskRunning, "a"), work(store.TaskFailed, "b")
	reviewed := task{Duty: store.DutyReview, State: store.TaskDone, Member: "r"}
	closed := func(o store.Outcome) func(*state) { return func(s *state) { s.outcomes[1] = o } }
	checked := func(passed bool, lastRound int) func(*state) {
		return func(s *state) {
			s.Checks, s.BaseCheck, s.LastRound = []store.TeamCheck{{Passed: passed}}, &store.TeamCheck{}, lastRound
		}
	}
	for _, c := range []struct {
		name  string
		tasks []task
		edit  func(*state)
		want  string
	}{
		{"a resumed team looks at its branch", []task{queued}, func(s *state) { s.Resuming, s.Tip = true, "new" }, "resume"},
		{"the branch comes first", []task{queued}, func(s *state) { s.Tip = "new" }, "publish"},
		{"a task goes to the first free worker", []task{queued}, nil, "assign 1 a"},
		{"a worker has one task at a time", []task{running, queued}, nil, "assign 2 b"},
		{"a worker with other mail is not free", []task{queued}, func(s *state) { s.busy["a"] = true }, "assign 1 b"},
		{"a task waits for those it needs", []task{running, work(store.TaskQueued, "", 1)}, nil, ""},
		{"and starts once they are merged", []task{done, work(store.TaskQueued, "", 1)}, nil, "assign 2 a"},
		{"a task waits for its role", []task{running, {Duty: store.DutyWork, State: store.TaskQueued, Role: "executor"}}, nil, ""},
		{"a second attempt goes to another worker", []task{work(store.TaskQueued, "a")}, nil, "assign 1 b"},
		{"or to the same, if no other is free", []task{work(store.TaskQueued, "a"), work(store.TaskRunning, "b")}, nil, "assign 1 a"},
		{"an answer is collected", []task{running}, closed(store.Answered), "collect 1"},
		{"so is silence", []task{running}, closed(store.NoReply), "collect 1"},
		{"but not while processes live", []task{running}, func(s *state) { s.outcomes[1], s.busy["a"] = store.Answered, true }, ""},
		{"a dead worker's task returns", []task{running}, closed(store.TimedOut), "requeue 1"},
		{"a conflict goes to its worker", []task{queued, work(store.TaskConflicted, "b")}, nil, "assign 2 b"},
		{"after a failure nothing begins", []task{failed, running, queued}, nil, ""},
		{"and the team fails once all is quiet", []task{failed, done, queued}, nil, "fail"},
		{"merged work is reviewed", []task{done}, nil, "open review"},
		{"in each round", []task{done, reviewed}, func(s *state) { s.Round = 1 }, "open review"},
		{"a review's tasks begin a round", []task{done, reviewed, work(store.TaskProposed, "")}, nil, "send back"},
		{"unless none is left", []task{done, reviewed, work(store.TaskProposed, "")}, func(s *state) { s.LastRound = 0 }, "fail"},
		{"approved work is verified", []task{done, reviewed}, nil, "verify"},
		{"a first failure is compared with the base", []task{done, reviewed}, func(s *state) { s.Checks = []store.TeamCheck{{}} }, "verify the base"},
		{"a failed verification goes back", []task{done, reviewed}, checked(false, 1), "send back"},
		{"unless no round is left", []task{done, reviewed}, checked(false, 0), "fail"},
		{"a pass is success", []task{done, reviewed}, checked(true, 0), "succeed"},
		{"but not if nothing was changed", []task{done, reviewed}, func(s *state) { checked(true, 3)(s); s.AskedAt = s.Tip }, "fail"},
		{"an earlier round's pass is not", []task{done}, func(s *state) { checked(true, 3)(s); s.Round, s.Members = 1, s.Members[:2] }, "verify"},
		{"without a command, approval is success", []task{done, reviewed}, func(s *state) { s.Verify = "" }, "succeed"},
		{"a stopped team ends", []task{running}, func(s *state) { s.State = store.TeamStopped }, "end"},
		{"once its processes have gone", []task{running}, func(s *state) { s.State, s.busy["a"] = store.TeamStopped, true }, ""},
	} {
		s := state{busy: map[string]bool{}, outcomes: map[int]store.Outcome{}, tasks: c.tasks, Team: store.Team{
			State: store.TeamRunning, Verify: "make test", LastRound: 3, AskedAt: "old",
			Members: []store.TeamMember{
				{Name: "a", Duty: store.DutyWork, Persona: personas.Persona{Role: "executor"}},
				{Name: "b", Duty: store.DutyWork, Persona: personas.Persona{Role: "writer"}},
				{Name: "r", Duty: store.DutyReview},
			},
		}}
		for i := range s.tasks {
			s.tasks[i].Number = i + 1
		}
		if c.edit != nil {
			c.edit(&s)
		}
		next := decide(s)
		got := string(next.action)
		if next.task.Number != 0 {
			got = strings.TrimSpace(fmt.Sprint(got, " ", next.task.Number, " ", next.member))
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestProposalsAreCheckedAndOrdered(t *testing.T) {
	p := func(id string, after ...string) Proposal { return Proposal{ID: id, Text: "Do " + id, After: after} }
	var many []Proposal
	for i := range maxTasksAtOnce + 1 {
		many = append(many, p(fmt.Sprint(i)))
	}
	for want, proposals := range map[string][]Proposal{
		"order: b a c":        {p("a", "b"), p("b"), p("c", "a", "b")},
		"order: a b":          {p("a"), p("b"), p("a")},
		"two tasks have":      {p("a"), {ID: "a", Text: "Other"}},
		`come after "z"`:      {p("a", "z")},
		`"a" could never`:     {p("a", "a")},
		`"b" could never`:     {p("a"), p("b", "c"), p("c", "b")},
		"needs an id":         {p("")},
		"is empty":            {{ID: "a", Text: " \n"}},
		"limit of 64 KiB":     {{ID: "a", Text: strings.Repeat("x", maxText+1)}},
		"the limit is 50":     many,
		`role "cook", only e`: {{ID: "a", Text: "Stir", Role: "Cook"}},
	} {
		sorted, err := inOrder(proposals, []string{"executor"})
		words := []string{"order:"}
		for _, p := range sorted {
			words = append(words, p.ID)
		}
		got := strings.Join(words, " ")
		if err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
}
