package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/admin/status"
	"agenticmail/internal/door/api"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/postgres"
	"agenticmail/internal/testkit/rig"
	"agenticmail/personas"
)

type faultKind int

const (
	killDaemon faultKind = iota
	killTurn
	freezeNode
	stallLink
	loseReplies
	crashDatabase
	restartDatabase
	faultKinds
)

type fault struct {
	kind      faultKind
	afterMail int
}

// planFaults spreads the faults over all but the last tenth of the mail.
func planFaults(s settings, random *rand.Rand) (faults []fault) {
	add := func(count int, kinds ...faultKind) {
		for i := range count {
			faults = append(faults, fault{kinds[i%len(kinds)], 1 + random.IntN(max(1, s.mails*9/10))})
		}
	}
	add(s.kills, killDaemon, killTurn)
	add(s.freezes, freezeNode)
	add(s.cuts, loseReplies, stallLink, loseReplies)
	add(s.restarts, crashDatabase, restartDatabase)
	slices.SortStableFunc(faults, func(a, b fault) int { return a.afterMail - b.afterMail })
	return faults
}

// cluster is the system under test.
type cluster struct {
	t        rig.T
	random   *rand.Rand
	lease    time.Duration
	database *postgres.Server
	nodes    []*node
	password string
	struck   [faultKinds]int
	// orphaned are the processes that daemons had when they were killed.
	orphaned []process
	// spared are the agents whose turns were killed last. A third kill would rightly give their mail up.
	spared [4]string
}

type node struct {
	*rig.Rig
	link *link
	repo string
	// smtp is nil while the daemon is down.
	smtp atomic.Pointer[string]
}

func startCluster(t rig.T, s settings, script func(model.Request) model.Reply, random *rand.Rand) *cluster {
	c := &cluster{t: t, random: random, lease: s.lease}
	opts := rig.Options{
		StandIn: true, SQLite: true, Script: script, Env: []string{"STANDIN_LIVE=1"},
		Dispatcher: fmt.Sprintf("lease = %q\nbackoff = '100ms'\nkeep_worktrees = %[1]q", s.lease),
	}
	var database string
	if s.engine == "postgres" {
		c.database = postgres.Start(t)
		database = c.database.Database()
	}
	for i := range s.nodes {
		n := new(node)
		if opts.Node = fmt.Sprint("node", i+1); database != "" {
			n.link = new(link)
			opts.Database = postgres.Proxy(t, database, n.link.carry)
		}
		n.Rig, c.nodes = rig.New(t, opts), append(c.nodes, n)
		n.serve()
		n.repo = n.Repo("repo", "README", "The soak adds a file for each job.\n")
		rig.Call(n.Rig, api.AddAccount, accounts.NewAccount{Persona: personas.Persona{Name: coderName(i), Host: "codex", Repo: n.repo, Verify: "test -s README"}})
	}
	for i := range s.accounts {
		c.nodes[0].Agent(agentName(i), "codex")
	}
	c.password = rig.Call(c.nodes[0].Rig, api.NewPassword, admin.Named{Name: "operator"}).Password
	return c
}

func (n *node) serve() {
	n.Serve()
	n.smtp.Store(new(n.status().SMTP))
}

func (n *node) status() (now status.Status) {
	n.Until("the daemon reaches the store", func() bool {
		var err error
		now, err = api.Status.Call(context.Background(), n.Client, admin.None{})
		return err == nil
	})
	return now
}

// strike causes one fault, and returns once whatever it took down is up again.
func (c *cluster) strike(kind faultKind, exhausted func() bool) {
	victim := c.nodes[c.random.IntN(len(c.nodes))]
	time.Sleep(c.upTo(50 * time.Millisecond))
	switch kind {
	case killDaemon:
		c.kill(victim)
		time.Sleep(c.upTo(200 * time.Millisecond))
		victim.serve()
	case killTurn:
		for !c.killTurn() {
			if exhausted() {
				return
			}
		}
	case freezeNode:
		victim.Signal(syscall.SIGSTOP)
		time.Sleep(c.lease*3/2 + c.upTo(c.lease/4))
		victim.Signal(syscall.SIGCONT)
	case stallLink:
		victim.link.stall(c.upTo(c.lease * 2))
	case loseReplies:
		victim.link.loseReplies(c.upTo(c.lease / 2))
	case crashDatabase:
		c.database.Crash()
		time.Sleep(c.upTo(c.lease * 3 / 2))
		c.database.Serve()
	case restartDatabase:
		c.database.Restart()
	}
	c.struck[kind]++
}

func (c *cluster) upTo(d time.Duration) time.Duration {
	return time.Duration(c.random.Int64N(int64(d)))
}

func (c *cluster) kill(n *node) {
	c.orphaned = append(c.orphaned, descendants(processes(c.t), n.PID())...)
	n.smtp.Store(nil)
	n.Kill()
}

// killTurn kills the host CLI of some turn, if one is running.
func (c *cluster) killTurn() bool {
	var turns []process
	all := processes(c.t)
	for _, n := range c.nodes {
		turns = append(turns, descendants(all, n.PID())...)
	}
	turns = slices.DeleteFunc(turns, func(p process) bool {
		agent := persona.FindString(p.args)
		return !strings.HasPrefix(p.args, rig.Binary(c.t, "standin")) || agent == "" || slices.Contains(c.spared[:], agent)
	})
	if len(turns) == 0 {
		return false
	}
	victim := turns[rand.IntN(len(turns))]
	c.spared[c.struck[killTurn]%len(c.spared)] = persona.FindString(victim.args)
	return syscall.Kill(victim.pid, syscall.SIGKILL) == nil
}

// persona finds the agent in the instructions among a turn's arguments.
var persona = regexp.MustCompile(`You are \w+ `)

func (c *cluster) awaitQuiet() {
	awaitProgress(c.t, "all work is done", func() int {
		time.Sleep(200 * time.Millisecond)
		queue := c.nodes[0].status().Queue
		return queue.Pending + queue.Running
	})
	awaitProgress(c.t, "the idle worktrees are removed, and the purges finished", func() (left int) {
		time.Sleep(200 * time.Millisecond)
		for _, n := range c.nodes {
			entries, _ := os.ReadDir(n.Home.Worktree("")) // it need not exist
			left += len(entries)
		}
		check(c.t, store.ReadSnapshot(context.Background(), c.nodes[0].Store(), func(tx *store.Tx) error {
			purging := tx.Leftovers()
			left += purging.Mails + purging.Turns + purging.Worktrees + len(tx.BusyTurns())
			return nil
		}))
		return left
	})
}

// shutDown kills the daemons, and gives the processes of the whole run that do not go by themselves.
func (c *cluster) shutDown() (left []process) {
	for _, n := range c.nodes {
		c.kill(n)
	}
	ours := func(p process) bool {
		return slices.ContainsFunc(c.orphaned, p.is) || slices.ContainsFunc(c.nodes, func(n *node) bool { return strings.Contains(p.args, n.Dir+"/") })
	}
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(100 * time.Millisecond) {
		left = slices.DeleteFunc(processes(c.t), func(p process) bool { return !ours(p) })
		if len(left) == 0 || time.Now().After(deadline) {
			return left
		}
	}
}
