package post

import (
	"strings"

	"agenticmail/internal/store"
)

// SaysNothing reports whether an answer is the daemon's stand-in for an account's empty final message.
func SaysNothing(account, answer string) bool {
	return strings.TrimSpace(answer) == text("nothing", store.Request{Account: account})
}
