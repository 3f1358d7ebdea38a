package main

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/emersion/go-smtp"

	"agenticmail/internal/testkit/dovecot"
	"agenticmail/internal/testkit/rig"
)

// intake gives each connection a recipient of its own, so that Dovecot never
// waits for a mailbox's lock. Our recipients are agents, with turns paused.
func intake(t rig.T) []row {
	const connections, mails, rounds = 8, 2000, 3
	r, server := rig.Start(t, instant), dovecot.Start(t, dovecot.Options{Fsync: true})
	r.Run("pause")
	var ours, theirs []*smtp.Client
	for i := range connections {
		r.Agent(fmt.Sprint("agent", i), "codex")
		sender := fmt.Sprint("sender", i)
		r.Run("account", "add", sender, "--human")
		conn, err := net.Dial("tcp", server.LMTP)
		check(t, err)
		t.Cleanup(func() { conn.Close() })
		ours, theirs = append(ours, r.SMTP(sender)), append(theirs, smtp.NewClientLMTP(conn))
	}
	deliver := func(clients []*smtp.Client) float64 {
		return rate(mails, connections, func(i, _ int) {
			from, to := fmt.Sprint("sender", i, "@localhost"), fmt.Sprint("agent", i, "@localhost")
			check(t, clients[i].SendMail(from, []string{to}, strings.NewReader(fourKB(from, to))))
		})
	}
	var ourRates, theirRates []float64
	for range rounds {
		ourRates, theirRates = append(ourRates, deliver(ours)), append(theirRates, deliver(theirs))
	}
	slices.Sort(ourRates)
	slices.Sort(theirRates)
	return []row{atLeast(2, "Durable SMTP intake, 8 connections, 4 KB", ourRates[rounds/2], "Dovecot LMTP with fsync", theirRates[rounds/2])}
}
