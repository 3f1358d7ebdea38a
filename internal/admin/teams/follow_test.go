package teams_test

import (
	"testing"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/teams"
	"agenticmail/internal/config"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/need"
	"agenticmail/internal/testkit/postgres"
)

func TestFollowingATeamOutlastsADatabaseOutage(t *testing.T) {
	need.Postgres(t)
	server := postgres.Start(t)
	s, err := store.Open(t.Context(), store.Options{Location: server.Database(), Lease: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	save := func(team store.Team) error {
		return s.Write(t.Context(), func(tx *store.Tx) error {
			tx.SaveTeam(&team)
			return nil
		})
	}
	running := store.Team{Name: "t", State: store.TeamRunning}
	if err := save(running); err != nil {
		t.Fatal(err)
	}

	a, away, ended := &admin.Admin{Store: s, Config: config.NewLive(config.Default(nil))}, make(chan struct{}), make(chan error)
	go func() {
		ended <- teams.Follow(t.Context(), a, admin.Named{Name: "t"}, func(now teams.Team) error {
			if now.State == store.TeamDone {
				return nil
			}
			defer close(away)
			defer server.Stop()
			return save(running) // its signal makes Follow read again at once
		})
	}()
	<-away
	server.Serve()
	for save(store.Team{Name: "t", State: store.TeamDone, EndedAt: time.Now()}) != nil {
		time.Sleep(50 * time.Millisecond) // the store has yet to reconnect
	}
	if err := <-ended; err != nil {
		t.Error(err)
	}
}
