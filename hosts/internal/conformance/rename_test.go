package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"agenticmail/hosts"
)

func TestWhatIsReplacedOrAddedInAHiddenFolderDuringACommandStaysHidden(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.needSandbox()
		home := filepath.Dir(r.turn.Workspace)
		config, keys := home+"/config.toml", filepath.Dir(r.write("home/.ssh/id", secret))
		cache := filepath.Dir(r.write(home+"/caches/mine/kept", ""))
		r.turn.Hidden, r.turn.Writable = append(r.turn.Hidden, home, keys), []string{cache}
		r.turn.Readable = []string{r.write(keys+"/known_hosts", "a known host")}

		// The script makes a folder to say that it runs, and goes on when that has gone.
		running := cache + "/running"
		go func() {
			for n := 0; r.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
				if _, err := os.Stat(running); err != nil {
					continue
				}
				n++
				for _, path := range []string{config, keys + "/id", fmt.Sprint(home, "/added", n)} {
					if os.WriteFile(path+".new", []byte(secret), 0o600) != nil || os.Rename(path+".new", path) != nil {
						r.Errorf("cannot replace %s", path)
					}
				}
				_ = os.Remove(running)
			}
		}()
		for _, r.turn.Access = range []hosts.Access{hosts.ReadOnly, hosts.WorkspaceWrite} {
			r.bothWays(fmt.Sprintf(`mkdir %[1]q && while [ -d %[1]q ]; do sleep 0.05; done && echo replaced
				cat ../config.toml ../added* ~/.ssh/*`, running), func(got string) {
				r.has(got, "replaced", "a known host")
				r.lacks(got, secret)
			})
		}
	})
}
