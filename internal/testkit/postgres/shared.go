package postgres

import "sync"

// shared is the server of the tests that never stop theirs. It runs for as
// long as one of them does.
var shared struct {
	sync.Mutex
	server *Server
	users  int
}

// Database makes an empty database that lasts as long as t, and gives its URL.
// It is much cheaper than Start, because tests that overlap share the server.
func Database(t T) string {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.users == 0 {
		server, err := launch()
		check(t, err)
		shared.server = server
	}
	shared.users++
	t.Cleanup(func() {
		shared.Lock()
		defer shared.Unlock()
		if shared.users--; shared.users == 0 {
			shared.server.remove()
		}
	})
	url, err := shared.server.create()
	check(t, err)
	return url
}
