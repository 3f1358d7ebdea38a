// Command soak mails a running system while it kills daemons and turns, freezes
// a node, cuts its link and restarts the database. It then checks that every mail
// which got SMTP's 250 was answered exactly once, and that git holds what the answers say.
package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"agenticmail/internal/testkit/rig"
)

// settings are the size of a run. The seed settles the mails and the order of
// the faults; the moment at which each one strikes is left to the machine.
type settings struct {
	engine                 string
	mails, accounts, kills int
	// These threads come on top of the mails.
	stories, branches, purges int
	// The rest are for PostgreSQL alone.
	nodes, freezes, cuts, restarts int

	lease time.Duration
	seed  uint64
}

func main() {
	var s settings
	flag.StringVar(&s.engine, "engine", "both", "sqlite, postgres or both")
	flag.IntVar(&s.mails, "mails", 10_000, "mails to send")
	flag.IntVar(&s.accounts, "accounts", 200, "agents to send them to")
	flag.IntVar(&s.kills, "kills", 100, "SIGKILLs, of daemons and of turns in turn")
	flag.IntVar(&s.stories, "stories", 200, "further threads that are steered, stopped or wait for a decision, in turn")
	flag.IntVar(&s.branches, "branches", 100, "further threads that work on a repository")
	flag.IntVar(&s.purges, "purges", 20, "further threads that are purged")
	flag.IntVar(&s.nodes, "nodes", 3, "daemons, on PostgreSQL")
	flag.IntVar(&s.freezes, "freezes", 3, "SIGSTOPs of a node past its lease, on PostgreSQL")
	flag.IntVar(&s.cuts, "cuts", 12, "cuts of a node's link to the database, on PostgreSQL")
	flag.IntVar(&s.restarts, "restarts", 6, "restarts of PostgreSQL, crashes and clean ones in turn")
	flag.DurationVar(&s.lease, "lease", 5*time.Second, "the daemons' lease")
	flag.Uint64Var(&s.seed, "seed", rand.Uint64N(1_000_000), "the seed, which is random unless given")
	flag.Parse()
	engines := map[string][]string{"sqlite": {"sqlite"}, "postgres": {"postgres"}, "both": {"sqlite", "postgres"}}[s.engine]
	if engines == nil || flag.NArg() > 0 || s.mails < 1 || s.accounts < 2 || s.nodes < 1 {
		fmt.Fprintln(os.Stderr, "soak: give a known engine, and at least 1 mail, 2 accounts and 1 node")
		flag.Usage()
		os.Exit(64)
	}
	passed := true
	for _, s.engine = range engines {
		fmt.Printf("Soaking %s with seed %d.\n", s.engine, s.seed)
		passed = rig.Outside(func(t rig.T) { fmt.Println(soak(t, s)) }) && passed
	}
	if !passed {
		os.Exit(1)
	}
}

// soak makes one run, fails t if a promise is broken, and gives the figures.
func soak(t rig.T, s settings) figures {
	if s.engine == "sqlite" {
		s.nodes, s.freezes, s.cuts, s.restarts = 1, 0, 0, 0
	}
	random := rand.New(rand.NewPCG(s.seed, 0))
	w := newWorkload(s, random)
	c := startCluster(t, s, w.script, random)
	f := figures{settings: s}
	began := time.Now()

	// The mail goes no further than the next fault, so every fault meets a busy system.
	wait := w.start(t, c)
	for _, fault := range planFaults(s, random) {
		w.allow(fault.afterMail)
		w.awaitSent(t, fault.afterMail)
		w.allow(fault.afterMail + w.stride)
		c.strike(fault.kind, w.exhausted)
	}
	w.allow(s.mails)
	w.awaitSent(t, s.mails)
	wait()
	c.awaitQuiet()
	f.took, f.struck = time.Since(began), c.struck
	f.steered, f.deferred, f.broken = int(w.steered.Load()), int(w.deferred.Load()), int(w.broken.Load())
	f.leftover = c.shutDown()
	f.audit(t, c, w)
	f.judge(t)
	return f
}
