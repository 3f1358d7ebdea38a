package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/rig"
)

// A load is an input that must not hold up other mail.
type load struct {
	name string
	// script plays every agent but the bystander.
	script func(model.Request) model.Reply
	// configure, if set, changes the installation before it starts.
	configure func(rig.T, *rig.Options)
	// prepare is not measured, and gives the part that is.
	prepare func(*rig.Rig) (handle func())
}

// stall gives each load a daemon of its own. STALL, if set, picks the loads with that in their name.
func stall(t rig.T) (rows []row) {
	for _, l := range loads() {
		if strings.Contains(l.name, os.Getenv("STALL")) {
			fmt.Fprintln(os.Stderr, "  "+l.name)
			if !rig.Outside(func(t rig.T) { rows = append(rows, l.measure(t)) }) {
				t.Errorf("%s: not measured", l.name)
			}
		}
	}
	return rows
}

// measure mails one agent twenty times a second while the load is handled, and
// keeps another's turn running, under a lease so short that a stall would end it.
func (l load) measure(t rig.T) row {
	const slowest, most = 250 * time.Millisecond, 400
	running, over := make(chan struct{}), make(chan struct{})
	started := sync.OnceFunc(func() { close(running) })
	opts := rig.Options{StandIn: true, Dispatcher: "lease = '4s'\nmax_concurrent = 48", Script: func(r model.Request) model.Reply {
		if strings.Contains(r.Instructions, "You are bystander (") {
			started()
			select {
			case <-over:
			case <-r.Context().Done():
			}
		} else if l.script != nil {
			return l.script(r)
		}
		return model.Say("ok")
	}}
	if l.configure != nil {
		l.configure(t, &opts)
	}
	r := rig.Start(t, opts)
	r.Agent("bystander", "codex")
	r.Agent("other", "codex")
	r.Run("account", "stop", "other")
	r.Run("account", "add", "prober", "--human")
	handle, client := l.prepare(r), r.SMTP("prober")
	probe := func() time.Duration {
		began := time.Now()
		check(t, client.SendMail("prober@localhost", []string{"other@localhost"}, strings.NewReader(fourKB("prober@localhost", "other@localhost"))))
		return time.Since(began)
	}
	waiting := r.Send("bystander", "Wait.")
	<-running
	syscall.Sync() // or the commits would wait for what the build has written
	calm := interleave(20, probe)[0]

	var loaded samples
	go func() {
		defer close(over)
		handle()
	}()
	for done := false; !done; {
		loaded = append(loaded, probe())
		select {
		case <-over:
			done = true
		case <-time.After(50 * time.Millisecond):
		}
	}
	r.Answer("operator", waiting.MessageID)
	worst, peak, interrupted := loaded.percentile(100), megabytes(t, r.PID(), "status", "VmHWM:"), len(r.Turns("bystander"))-1
	return row{
		"During " + l.name, fmt.Sprintf("slowest 250 in %s, %.0f MB, %d interrupted", ms(worst), peak, interrupted), "idle " + ms(calm.percentile(100)),
		fmt.Sprintf("%s, %d MB, 0", slowest, most), worst <= slowest && peak < most && interrupted == 0,
	}
}
