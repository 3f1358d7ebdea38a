package settle

import (
	"fmt"
	"strings"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

// unconfinedPause is how long a host that has not passed its check gets no
// sandboxed turn. A check that passes ends the wait at once.
const unconfinedPause = time.Hour

// sandboxes reports whether an account's turns rely on a host's sandbox.
func sandboxes(host string, a store.Account) bool {
	return a.Host == host && a.Persona.Access != hosts.Full
}

// NeedsCheck reports whether an agent, or mail that waits on a node, depends on a host's check.
func NeedsCheck(tx *store.Tx, node, host string) bool {
	for a := range tx.AccountsOn(host) {
		if a.Kind == store.Agent && sandboxes(host, a) {
			return true
		}
	}
	_, waits := UnconfinedWait(tx, node, host)
	return waits
}

// UnconfinedWait gives the wait of a host that has not passed its check on a node.
func UnconfinedWait(tx *store.Tx, node, host string) (store.HostWait, bool) {
	for _, w := range tx.HostWaits() {
		if w.Node == node && w.Host == host && w.Failure == hosts.Unconfined {
			return w, true
		}
	}
	return store.HostWait{}, false
}

// HostChecked makes a host's sandboxed mail wait on a node or, with no failure,
// lets it run. The operator is told once of each version and result.
func HostChecked(tx *store.Tx, o *post.Office, node, host string, f *hosts.Failure) error {
	w, waits := UnconfinedWait(tx, node, host)
	if f == nil {
		if waits {
			tx.EndHostWait(w)
		}
		return nil
	}
	if !waits {
		w = store.HostWait{Node: node, Host: host, Failure: hosts.Unconfined, Since: tx.Now()}
	}
	w.Message, w.Fix, w.RetryAt = f.Message, f.Fix, tx.Now().Add(unconfinedPause)
	if tx.SaveHostWait(&w); !f.ResetAt.IsZero() {
		return nil
	}
	result, _, _ := strings.Cut(w.Message, ":")
	return o.Tell(tx, store.Notice{
		Once: fmt.Sprint("check ", node, " ", host, " ", w.Since.UnixMilli(), " ", result), Kind: store.NoticeSignIn,
		Subject: text("wait subject", w), Text: text("check notice", w),
	})
}
