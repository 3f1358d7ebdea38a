package trials

import (
	"fmt"
	"regexp"
	"testing"

	"agenticmail/internal/admin/mails"
	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/need"
	"agenticmail/internal/testkit/postgres"
	"agenticmail/internal/testkit/rig"
)

func TestPgBouncer(t *testing.T) {
	need.Postgres(t)
	program, server := need.Program(t, "/usr/sbin/pgbouncer"), postgres.Start(t)

	t.Run("works in session mode", func(t *testing.T) {
		// With these, only a notification tells a node of the other's mail in time.
		opts := rig.Options{StandIn: true, Database: server.Pooler(program, "session", 24, server.Database()), Node: "one", Dispatcher: "sweep = '1h'\nlease = '1h'"}
		one := rig.Start(t, opts)
		one.Ask("assistant", "Stay on this node.")
		opts.Node = "two"
		two := rig.Start(t, opts)
		wantContains(t, "the answer", two.Run("send", "assistant", "Hello?", "--wait"), "ok")
		wantEqual(t, "the turn's node", two.Turns("assistant")[1].Node, "one")
		two.Run("backup", two.Dir+"/backup")
		two.Run("verify")
	})

	t.Run("is refused when it is full", func(t *testing.T) {
		r := rig.New(t, rig.Options{StandIn: true, Database: server.Pooler(program, "session", 1, server.Database())})
		for _, command := range [][]string{{"serve"}, {"backup", r.Dir + "/backup"}} {
			refused := r.Try(command...)
			wantEqual(t, command[0]+"'s exit code", refused.Code, 1)
			wantContains(t, "its reason", refused.Stderr, "default_pool_size")
		}
	})

	for _, mode := range []string{"transaction", "statement"} {
		t.Run("is refused in "+mode+" mode", func(t *testing.T) {
			r := rig.New(t, rig.Options{StandIn: true, Database: server.Pooler(program, mode, 20, server.Database())})
			for _, command := range []string{"serve", "verify", "serve"} {
				refused := r.Try(command)
				wantEqual(t, command+"'s exit code", refused.Code, 1)
				wantContains(t, "its reason", refused.Stderr, "pool_mode = session")
			}
		})
	}
}

// replicated is two nodes on a primary with a standby. The model repeats a mail's word, and
// takes until release is closed over "slow", and until releaseNext is over "next".
type replicated struct {
	primary, standby     *postgres.Server
	database             string
	one, two             *rig.Rig
	release, releaseNext chan struct{}
}

var word = regexp.MustCompile(`Say (\S+)\.\n.* End of mail`)

func startReplicated(t *testing.T) *replicated {
	need.Postgres(t)
	s := &replicated{primary: postgres.Start(t), release: make(chan struct{}), releaseNext: make(chan struct{})}
	s.database, s.standby = s.primary.Database(), s.primary.Standby()
	opts := rig.Options{StandIn: true, Database: postgres.WithStandby(s.database, s.standby), Dispatcher: "lease = '2m'", Script: func(r model.Request) model.Reply {
		holdIf(r, "Say slow", s.release)
		holdIf(r, "Say next", s.releaseNext)
		return model.Say(word.FindStringSubmatch(r.Prompt)[1])
	}}
	opts.Node = "one"
	s.one = rig.Start(t, opts)
	opts.Node = "two"
	s.two = rig.Start(t, opts)
	s.one.Agent("other", "codex")
	postgres.Exec(t, s.database, "ALTER SYSTEM SET synchronous_standby_names = '*'")
	s.primary.Restart()
	return s
}

func (s *replicated) awaitTurn(sent mails.Sent) {
	s.one.Until("the turn has a session", func() bool {
		all := s.one.Turns(sent.Deliveries[0].Account)
		return len(all) > 0 && all[len(all)-1].State == "running" && all[len(all)-1].SessionID != ""
	})
}

func (s *replicated) promote() {
	s.standby.Promote()
	for _, node := range []*rig.Rig{s.one, s.two} {
		node.Until("the node reaches the new primary", func() bool { return node.Try("status").Code == 0 })
	}
}

func TestPromotingASynchronousStandbyLosesNothing(t *testing.T) {
	s := startReplicated(t)
	slow := s.one.Send("other", "Say slow.")
	s.awaitTurn(slow)

	// The primary dies under a stream of mail. The client repeats what is deferred.
	client, crashed := s.two.SMTP("operator"), make(chan struct{})
	const count = 60
	promoted := false
	for n := range count {
		if n == count/2 {
			go func() {
				defer close(crashed)
				s.primary.Crash()
			}()
		}
		id := fmt.Sprint(n, "@trial")
		err := submit(client, id, "Say "+id+".")
		if deferred(err) {
			<-crashed
			s.promote()
			promoted = true
			err = submit(client, id, "Say "+id+".")
		}
		must(t, err)
	}
	wantEqual(t, "the standby was promoted", promoted, true)
	close(s.release)
	s.one.Settle()
	for n := range count {
		id := fmt.Sprint(n, "@trial")
		wantEqual(t, "the answer", s.two.Answer("operator", id).Text, id)
	}
	wantEqual(t, "the answer of the turn that ran meanwhile", s.two.Answer("operator", slow.MessageID).Text, "slow")
	wantEqual(t, "its turns", len(s.two.Turns("other")), 1)
	wantNoneAnsweredTwice(t, s.one)
}

func TestPromotingALaggingStandbyLosesOnlyWhatItLacks(t *testing.T) {
	s := startReplicated(t)
	s.one.Run("account", "stop", "assistant")
	kept := s.one.Send("assistant", "Say kept.")
	postgres.Exec(t, s.database, "ALTER SYSTEM RESET synchronous_standby_names")
	s.primary.Restart()
	s.standby.Stop()

	lost := s.one.Send("other", "Say slow.")
	s.awaitTurn(lost)
	old := s.one.Turns("other")[0]
	s.primary.Crash()
	s.standby.Serve()
	s.promote()
	wantEqual(t, "the mail that the standby never had", len(s.one.Inbox("other")), 0)

	// The new primary gives the lost turn's id to another, while the lost one still runs.
	s.one.Agent("third", "codex")
	next := s.one.Send("third", "Say next.")
	s.awaitTurn(next)
	wantEqual(t, "the next turn's id", s.one.Turns("third")[0].ID, old.ID)
	close(s.release)
	ended := regexp.MustCompile(fmt.Sprintf(`turn (done|failed) turn=%d account=other`, old.ID))
	s.one.Until("the lost turn ends", func() bool { return ended.MatchString(s.one.Log() + s.two.Log()) })
	close(s.releaseNext)
	wantEqual(t, "the next mail's answer", s.two.Answer("operator", next.MessageID).Text, "next")
	wantEqual(t, "the answer after that", s.two.Ask("other", "Say again.").Text, "again")
	s.two.Run("account", "resume", "assistant")
	wantEqual(t, "the answer to the mail that the standby had", s.two.Answer("operator", kept.MessageID).Text, "kept")
	wantNoneAnsweredTwice(t, s.two)
	wantEqual(t, "the answers to the lost mail", answers(s.two)[lost.MessageID], 0)
}
