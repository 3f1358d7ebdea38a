package daemon

import (
	"encoding/json"
	"net/http"

	"agenticmail/internal/admin"
	"agenticmail/internal/door/api"
	"agenticmail/internal/ops/notify"
)

// TestNotifications sends each target a notification. It can run the config's
// commands, so it is served on the socket alone.
var TestNotifications = api.Route[admin.None, []notify.Trial]{Endpoint: api.Endpoint{Method: http.MethodPost, Path: "/notifications/test"}}

func (d *daemon) wireNotifications() {
	notifier := notify.New(d.store, d.live, d.office)
	d.run(notifier.Run)
	d.socketMux.HandleFunc(TestNotifications.Pattern(), func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(notifier.Test(r.Context())) // the client has gone
	})
}
