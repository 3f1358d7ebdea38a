package team

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/config"
	"agenticmail/internal/flow/branch"
	"agenticmail/internal/home"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/wait"
	"agenticmail/internal/workspace"
)

// retryPause is the wait before a step is tried again that the store or an obstacle held up.
const retryPause = 2 * time.Second

// Reconciler drives the teams whose repositories are on this node.
type Reconciler struct {
	Store  *store.Store
	Config *config.Live
	Office *post.Office
	Home   home.Dir
	Hosts  map[string]hosts.Host
}

// Run drives each team in a goroutine of its own until ctx ends, so that one's
// slow verification holds up no other.
func (r *Reconciler) Run(ctx context.Context) error {
	changed, unsubscribe := r.Store.Subscribe(store.Teams)
	defer unsubscribe()
	var drivers sync.WaitGroup
	defer drivers.Wait()
	driven, ended := map[string]bool{}, make(chan string)
	for {
		var retry <-chan time.Time
		names, err := store.Get(ctx, r.Store, func(tx *store.Tx) []string { return tx.TeamsAt(r.Config.Get().Node) })
		if err != nil {
			retry = time.After(retryPause)
		}
		for _, name := range names {
			if driven[name] {
				continue
			}
			driven[name] = true
			drivers.Go(func() {
				r.runTeam(ctx, name)
				select {
				case ended <- name:
				case <-ctx.Done():
				}
			})
		}
		select {
		case name := <-ended:
			delete(driven, name)
		case <-changed:
		case <-retry:
		case <-ctx.Done():
			return nil
		}
	}
}

// runTeam takes one team's steps until it has ended.
func (r *Reconciler) runTeam(ctx context.Context, name string) {
	changed, unsubscribe := r.Store.Subscribe(store.Teams, store.Requests, store.Turns, store.Accounts)
	defer unsubscribe()
	for ctx.Err() == nil {
		s, err := store.Get(ctx, r.Store, func(tx *store.Tx) state { return load(tx, name) })
		if err == nil {
			if s.Ended() || s.Node != r.Config.Get().Node {
				return
			}
			if next := decide(s); next.action != idle {
				if err = (pass{Reconciler: r, state: s}).take(ctx, next); err == nil {
					continue
				}
			}
		}
		var retry time.Duration
		if err != nil && ctx.Err() == nil {
			slog.Error("cannot advance a team", "team", name, "error", err)
			retry = retryPause
		}
		wait.For(ctx, changed, retry)
	}
}

func load(tx *store.Tx, name string) state {
	s := state{tasks: tx.TeamTasks(name), busy: map[string]bool{}, outcomes: map[int]store.Outcome{}}
	s.Team, _ = tx.Team(name)
	_, s.asked = OpenPlan(tx, s.Team)
	for _, m := range s.Members {
		// A halted team's members are stopped, so their requests start no process.
		if _, busy := tx.BusyTurn(m.Name); busy || s.State == store.TeamRunning && tx.HasOpenRequests(m.Name) {
			s.busy[m.Name] = true
		}
	}
	for _, task := range s.in(store.TaskRunning) {
		request, _ := tx.Request(task.Request)
		s.outcomes[task.Number] = request.Outcome()
	}
	return s
}

// pass is one step's view of its team.
type pass struct {
	*Reconciler
	state
	// repo is open for the steps that use git.
	repo *workspace.Repo
}

// take performs a step. One that cannot succeed fails the team, which the operator can resume.
func (p pass) take(ctx context.Context, next step) error {
	err := p.perform(ctx, next)
	if next.action == publish && errors.Is(err, workspace.ErrInTheWay) {
		return p.awaitObstacle(ctx, err.Error())
	}
	if err == nil || ctx.Err() != nil || errors.Is(err, store.ErrUnavailable) || p.State != store.TeamRunning {
		return err
	}
	return p.perform(ctx, step{action: fail, reason: err.Error()})
}

func (p pass) perform(ctx context.Context, next step) (err error) {
	switch next.action {
	case ask:
		return p.record(ctx, p.ask)
	case openReview:
		return p.record(ctx, p.openReview)
	case sendBack:
		return p.record(ctx, p.sendBack)
	case succeed:
		return p.record(ctx, func(tx *store.Tx, t *store.Team) error { return halt(tx, p.Office, t, store.TeamDone, "") })
	case fail:
		return p.record(ctx, func(tx *store.Tx, t *store.Team) error { return halt(tx, p.Office, t, store.TeamFailed, next.reason) })
	case end:
		return p.end(ctx)
	}
	if p.repo, err = p.openRepo(ctx); err != nil {
		return err
	}
	switch next.action {
	case resume:
		return p.resume(ctx)
	case publish:
		return p.publish(ctx)
	case assign:
		return p.assign(ctx, next.task, next.member)
	case collect:
		return p.collect(ctx, next.task)
	case requeue:
		return p.requeue(ctx, next.task)
	case verify:
		return p.verify(ctx)
	default:
		return p.verifyBase(ctx)
	}
}

// record commits a step's result, unless the operator has shut the team down meanwhile.
func (p pass) record(ctx context.Context, change func(*store.Tx, *store.Team) error) error {
	if ctx.Err() != nil {
		return ctx.Err() // the result is that of a step cut short
	}
	return p.Store.Write(ctx, func(tx *store.Tx) error {
		t, _ := tx.Team(p.Name)
		if t.State != p.State {
			return nil
		}
		err := change(tx, &t)
		tx.SaveTeam(&t)
		return err
	})
}

// awaitObstacle tells the operator once what is in the team's way, and pauses, since git sends no signal.
func (p pass) awaitObstacle(ctx context.Context, obstacle string) error {
	if p.Reason != obstacle {
		return p.record(ctx, func(tx *store.Tx, t *store.Team) error {
			t.Reason = obstacle
			return p.Office.Tell(tx, p.notice(tx, "is waiting for you", text("obstacle", t)))
		})
	}
	wait.Sleep(ctx, retryPause)
	return nil
}

// notice is news for the operator, by mail and by notification.
func (p pass) notice(tx *store.Tx, news, body string) store.Notice {
	subject := "Team " + p.Name + " " + news
	return store.Notice{Once: fmt.Sprint(subject, " ", tx.Now().UnixMilli()), Kind: store.NoticeTeam, Subject: subject, Text: body}
}

// openRepo opens the team's repository. The folder that the operator named may
// have gone since, as one on another branch does.
func (p pass) openRepo(ctx context.Context) (*workspace.Repo, error) {
	git := branch.Git(p.Config.Get(), p.Home)
	if repo, err := git.Around(ctx, p.Repo); err == nil && repo.GitDir == p.GitDir {
		return repo, nil
	}
	repo, err := git.Open(ctx, p.GitDir)
	if errors.Is(err, workspace.ErrMoved) {
		return nil, fmt.Errorf("the repository %s has been moved or deleted: put it back", p.Repo)
	}
	return repo, err
}

func (p pass) worktree(account string) workspace.Worktree {
	return p.repo.Worktree(filepath.Join(p.Home.Team(p.Name), account), "", p.Home.LaneLock(account))
}
