package main

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/emersion/go-smtp"

	"agenticmail/internal/admin"
	"agenticmail/internal/door/api"
	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/rig"
)

// steer times replies to a turn of the real Claude Code, whose input is copied
// to a pipe on its way. The daemon's part is the same for either host.
func steer(t rig.T) []row {
	const n = 80
	dir := scratch(t)
	pipe, wrapper := filepath.Join(dir, "input"), filepath.Join(dir, "claude")
	check(t, syscall.Mkfifo(pipe, 0o600))
	check(t, os.WriteFile(wrapper, fmt.Appendf(nil, "#!/bin/sh\ntee %q | claude \"$@\"\n", pipe), 0o700))
	input, err := os.OpenFile(pipe, os.O_RDWR, 0)
	check(t, err)
	defer input.Close()

	r := rig.Start(t, rig.Options{Config: fmt.Sprintf("[hosts.claudecode]\ncheck = false\ncommand = %q", wrapper), Script: func(q model.Request) model.Reply {
		<-q.Context().Done()
		return model.Say("ok")
	}})
	r.Agent("bob", model.Claude)
	client, first := r.SMTP("operator"), r.Send("bob", "Work")
	r.Until("the model is asked", func() bool { return len(r.Model.Requests()) > 0 })

	check(t, input.SetReadDeadline(time.Now().Add(rig.Patience)))
	lines := bufio.NewReader(input)
	took := interleave(n, func() time.Duration {
		text := rand.Text()
		accepted := reply(t, client, "bob", first.MessageID, text)
		for line := ""; !strings.Contains(line, text); {
			line, err = lines.ReadString('\n')
			check(t, err)
		}
		return time.Since(accepted)
	})[0]
	reply(t, client, "bob", first.MessageID, "/stop")
	r.Settle()
	return []row{{"A reply's 250 to the CLI's input", "p50 " + ms(took.median()), "", "p50 15 ms", took.median() <= 15*time.Millisecond}}
}

// stop times /stop on a running command. A lane is freed only once its turn's processes have gone.
func stop(t rig.T) (rows []row) {
	const n = 10
	r := rig.Start(t, rig.Options{Script: model.Steps(model.Shell("touch begun; sleep 600"))})
	client := r.SMTP("operator")
	for _, host := range rig.Hosts {
		agent, workspace := "on-"+host, scratch(t)
		r.Run("account", "add", agent, "--host", host, "--session", "thread", "--workspace", workspace)
		took := interleave(n, func() time.Duration {
			sent := r.Send(agent, "Work")
			r.Until("the command runs", func() bool { return os.Remove(filepath.Join(workspace, "begun")) == nil })
			accepted := reply(t, client, agent, sent.MessageID, "/stop")
			r.Until("the lane is free", func() bool { return rig.Call(r, api.Status, admin.None{}).Queue.Running == 0 })
			return time.Since(accepted)
		})[0]
		worst := took.percentile(100)
		rows = append(rows, row{"/stop to no process left on " + host, "p50 " + ms(took.median()) + ", at worst " + ms(worst), "", "at most 1 s", worst <= time.Second})
	}
	return rows
}

// reply mails an agent as the operator, and gives the time of the 250.
func reply(t rig.T, client *smtp.Client, agent, inReplyTo, text string) time.Time {
	mail := fmt.Sprintf("From: operator@localhost\r\nTo: %s@localhost\r\nSubject: Re: Work\r\nIn-Reply-To: <%s>\r\n\r\n%s\r\n", agent, inReplyTo, text)
	check(t, client.SendMail("operator@localhost", []string{agent + "@localhost"}, strings.NewReader(mail)))
	return time.Now()
}

func scratch(t rig.T) string {
	dir, err := os.MkdirTemp("", "bench")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) }) // it is only scratch
	return dir
}
