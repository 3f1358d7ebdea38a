package mailhook

import (
	"net/url"
	"strconv"
	"time"
)

// Path is where the daemon's socket takes a hook's call. The call is an HTTP
// POST whose query is a Call and whose body is the host's event, unread.
//
// The body of a 200 response is what the hook is to print, and any other
// response means nothing to say. A waiter that gets none calls again.
const Path = "/hook"

// MaxEvent bounds an event, which holds the user's whole prompt, in bytes.
const MaxEvent = 16 << 20

// Call is what the hook adds to the host's event.
type Call struct {
	Host string
	// Parent is the process that ran the hook.
	Parent int
	// Wait asks for no response until there is mail to wake the session with.
	Wait bool
	// Deadline is when the hook stops listening, unless it waits.
	Deadline time.Time
}

func (c Call) query() url.Values {
	return url.Values{
		"host":     {c.Host},
		"parent":   {strconv.Itoa(c.Parent)},
		"wait":     {strconv.FormatBool(c.Wait)},
		"deadline": {strconv.FormatInt(c.Deadline.UnixMilli(), 10)},
	}
}

// ReadCall reads the query of a call. What is missing from it is zero.
func ReadCall(query url.Values) Call {
	parent, _ := strconv.Atoi(query.Get("parent"))
	deadline, _ := strconv.ParseInt(query.Get("deadline"), 10, 64)
	return Call{Host: query.Get("host"), Parent: parent, Wait: query.Get("wait") == "true", Deadline: time.UnixMilli(deadline)}
}
