package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"agenticmail/internal/testkit/model"
)

var (
	// frames finds a prompt's mail: by its subject or, if the session has it already, by its uid.
	frames = regexp.MustCompile(`(?m) Subject: "(.*)"$| The mail with uid (\d+), which you were shown`)
	// "Re: help" is the answer that a job asked for, and "Re: job" tells it of a decision.
	subjects = regexp.MustCompile(`((?:Re: )?(?:job|help)) (\d+)`)
)

// script takes the step that each job of a turn needs, and ends the turn by naming the jobs.
func (w *workload) script(r model.Request) model.Reply {
	var final []string
	results := r.Results
	for _, frame := range frames.FindAllStringSubmatch(r.Prompt, -1) {
		subject := frame[1]
		if uid, err := strconv.Atoi(frame[2]); err == nil {
			if len(results) == 0 {
				return model.Tool("read_email", map[string]int{"uid": uid})
			}
			subject, results = results[0], results[1:]
		}
		match := subjects.FindStringSubmatch(subject)
		if match == nil {
			return model.Say("I cannot place this mail: " + subject)
		}
		n, _ := strconv.Atoi(match[2])
		if final = append(final, match[2]); match[1] != "job" {
			continue
		}
		j := w.jobs[n]
		if !j.seen.Swap(true) && n < w.plain {
			w.seen.Add(1)
		}
		if j.step != nil {
			if len(results) == 0 {
				return *j.step
			}
			results = results[1:]
		}
		j.think(r)
	}
	if strings.Contains(r.Prompt, "This came while you were working") {
		w.steered.Add(1)
	}
	return model.Say(fmt.Sprintf("Done: %s. Granted: %t.", strings.Join(final, " "), strings.Contains(r.Prompt, "You have been granted")))
}

func (j *job) think(r model.Request) {
	if j.worked.Store(true); j.held != nil {
		select {
		case <-j.held:
		case <-r.Context().Done():
		}
	}
	select {
	case <-time.After(j.thinks):
	case <-r.Context().Done():
	}
}
